package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

// reporting makes a command that finds something out, and prints it as text or, with "-o json", as JSON.
func reporting[T any](cmd *cobra.Command, find func(ctx context.Context, args []string) (T, error), show func(io.Writer, T)) *cobra.Command {
	output := cmd.Flags().StringP("output", "o", "", `"json" for programs to read`)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *output != "" && *output != "json" {
			return fmt.Errorf("there is no output format %q: use json, or leave it out", *output)
		}
		result, err := find(cmd.Context(), args)
		if err != nil {
			return err
		}
		if *output == "json" {
			encoder := json.NewEncoder(os.Stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(result)
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
		show(table, result)
		return table.Flush()
	}
	return cmd
}

// shellQuote makes text one word for a POSIX shell, whatever is in it.
func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
