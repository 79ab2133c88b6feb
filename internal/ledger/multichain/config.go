// Package multichain is the ledger on a MultiChain node, reached through its JSON-RPC API.
package multichain

import (
	"bufio"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/epochseal/epochseal/internal/base/fault"
)

const maxConfBytes = 1 << 20

// Config says how to reach a node. The user and the password are each taken from the first
// of URL, the fields here, and ConfFile that has one.
type Config struct {
	URL            string
	User, Password string
	// ConfFile is a multichain.conf.
	ConfFile string
	// Transport replaces the network in tests.
	Transport http.RoundTripper
}

// endpoint keeps the credentials apart from the URL, which errors show.
type endpoint struct{ url, user, password string }

func (c Config) endpoint() (endpoint, error) {
	// The parser's error is left out, because it quotes the URL and so the password. An @ after the
	// host means that the password had an unescaped character and was cut short.
	u, err := url.Parse(c.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return endpoint{}, fault.Usagef("%s is neither a folder nor an RPC URL such as http://user:password@127.0.0.1:8570; percent-encode any of /?#%%@ in the password", fault.Flag("ledger"))
	}
	password, _ := u.User.Password()
	e := endpoint{user: cmp.Or(u.User.Username(), c.User), password: cmp.Or(password, c.Password)}
	u.User = nil
	e.url = u.String()
	if c.ConfFile != "" {
		conf, err := readConf(c.ConfFile)
		if err != nil {
			return endpoint{}, fault.Usagef("%s: %w", fault.Flag("ledger-conf"), err)
		}
		if e.user, e.password = cmp.Or(e.user, conf["rpcuser"]), cmp.Or(e.password, conf["rpcpassword"]); e.user == "" || e.password == "" {
			return endpoint{}, fault.Usagef("%s lacks rpcuser or rpcpassword; give the multichain.conf in the chain's own folder", c.ConfFile)
		}
	}
	return e, nil
}

func readConf(path string) (map[string]string, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	conf := map[string]string{}
	lines := bufio.NewScanner(io.LimitReader(f, maxConfBytes))
	for lines.Scan() {
		line, _, _ := strings.Cut(lines.Text(), "#")
		if name, value, ok := strings.Cut(line, "="); ok {
			name = strings.TrimSpace(name)
			conf[name] = cmp.Or(conf[name], strings.TrimSpace(value))
		}
	}
	return conf, lines.Err()
}
