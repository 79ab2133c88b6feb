package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/app/web"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/workspace"
)

func (a *app) serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Show what is sealed on a web page",
		Long: `Serve a read-only page of a pipeline's stations and windows, on which an auditor can verify a
window in the browser and download receipts. It follows the archive and the ledger, so it
works beside a running pipeline; only the page of ` + "`run --http`" + ` also shows open windows.

The same port serves the JSON API under /api/v1, /metrics, /healthz and /readyz.`,
		Example: `  epochseal serve
  EPOCHSEAL_HTTP_TOKEN=$(cat token) epochseal serve --http 0.0.0.0:8080 --http-host seal.example.org`,
		Args: cobra.NoArgs,
	}
	options := a.addHTTPFlags(command, web.DefaultAddress, "the page")
	command.RunE = func(command *cobra.Command, _ []string) error {
		w, err := workspace.OpenExisting(command.Context(), a.workspace)
		if err != nil {
			return err
		}
		return a.serve(command.Context(), w, options())
	}
	return command
}

// serve shows a workspace until ctx ends.
func (a *app) serve(ctx context.Context, w *workspace.Workspace, o web.Options) error {
	return web.Serve(ctx, w, o, func(url string) {
		if w.OnlyLocalLedger(ctx) {
			a.out.Noticef("Note: %s.", ledger.LocalNotice)
		}
		a.out.Linef("Pipeline %s is at %s (Ctrl-C stops the server)", w.Catalog.Pipeline, url)
		a.out.Object(map[string]string{"pipeline": w.Catalog.Pipeline, "url": url})
	})
}

// addHTTPFlags adds the flags of an HTTP server. What says in the help what it serves. If the default
// address is empty, there is no server unless the user gives one.
func (a *app) addHTTPFlags(command *cobra.Command, address, what string) func() web.Options {
	var o web.Options
	flags := command.Flags()
	flags.StringVar(&o.Address, "http", address, "`address` on which to serve "+what+"; on loopback unless it names a host")
	flags.StringVar(&o.Token, "http-token", "", "bearer `token` that clients must send; best given as EPOCHSEAL_HTTP_TOKEN")
	flags.StringSliceVar(&o.Hosts, "http-host", nil, "host `names` by which clients reach the server, beside localhost and IP addresses")
	return func() web.Options {
		_, exported := os.LookupEnv(flagVariable("http-token"))
		if o.Address != "" && o.Token == "" && (exported || flags.Changed("http-token")) {
			a.logger.Warn("the HTTP token is empty, so none is required; give EPOCHSEAL_HTTP_TOKEN or --http-token a value")
		}
		o.Logger = a.logger
		return o
	}
}
