package main

import (
	"github.com/spf13/cobra"

	"github.com/epochseal/epochseal/internal/source/file"
)

// addReadingFlags adds the flags that say how files are read. The result is filled in once
// flags are parsed, except for Given and Profile, which are the command's to set.
func (a *app) addReadingFlags(command *cobra.Command) *file.Options {
	o, flags := new(file.Options), command.Flags()
	flags.StringVar(&o.Station, "station", "", "station `name` for records that have none")
	flags.BoolVar(&o.StationByFile, "station-by-file", false, "give records that have no station the name of their file or sheet")
	flags.StringSliceVar(&o.StationWith, "station-with", nil, "`fields` whose values are added to each station's name, as in north/probe-1")
	flags.StringVar(&o.TimeFormat, "time-format", "", "`format` of times: iso, day-first, month-first, year-first, compact, epoch-s, epoch-ms, epoch-us, epoch-ns, excel, or a pattern such as '%d.%m.%Y %H:%M' (default: detected)")
	flags.StringSliceVar(&o.TimeColumns, "time-columns", nil, "`fields` that spell the time together, the largest part first (default: detected)")
	flags.StringVar(&o.Separator, "separator", "", "`separator` of a table: comma, semicolon, tab, pipe, space or a character (default: detected)")
	flags.StringVar(&o.Decimal, "decimal", "", "decimal `mark` in a table: point or comma (default: detected)")
	flags.StringVar(&o.Encoding, "encoding", "", "text `encoding`, such as utf-8, latin1 or windows-1250 (default: detected)")
	flags.StringSliceVar(&o.Columns, "columns", nil, "`names` for the columns of a table that has no header")
	flags.StringVar(&o.Records, "records", "", "`path` of the array of records in a JSON document, or . for the document itself (default: detected)")
	flags.Int64Var(&o.HeaderLine, "header-line", 0, "`number` of the line that names a table's columns (default: detected)")
	flags.StringVar(&a.sheet, "sheet", "", "`name` of the sheet to read in a workbook (default: those that hold readings)")
	flags.StringVar(&o.ZoneField, "zone-field", "", "`field` that gives each record's zone or offset (default: detected)")
	flags.StringVar(&o.QuantityField, "quantity-field", "", "`field` that names each record's quantity; each quantity becomes a field")
	flags.StringVar(&o.ValueField, "value-field", "", "`field` that holds the value of that quantity (default: detected)")
	flags.StringSliceVar(&o.StripUnit, "strip-unit", nil, "`fields` whose values carry a unit, such as 12.5 °C, and become numbers")
	flags.StringSliceVar(&o.MissingIn, "missing-in", nil, "`field=number` for each marker of a missing value that holds in one field only")
	flags.BoolVar(&o.WholeRows, "whole-rows", false, "reject a table's rows that lack cells (default: their last cells are empty)")
	addAcceptFlag(command, &o.Accept)
	completeWith(command, "time-format", "iso", "day-first", "month-first", "year-first", "compact", "epoch-s", "epoch-ms", "epoch-us", "epoch-ns", "excel")
	completeWith(command, "separator", "comma", "semicolon", "tab", "pipe", "space")
	completeWith(command, "decimal", "point", "comma")
	return o
}

// inputArguments names the files of a command that reads some.
func (a *app) inputArguments(paths []string) file.Arguments {
	return file.Arguments{Paths: paths, Stdin: a.stdin, Except: a.workspace.Path(), Sheet: a.sheet}
}
