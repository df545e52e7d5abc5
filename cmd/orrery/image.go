package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orrery-k8s/orrery/cluster"
)

func imageCommand() *cobra.Command {
	cmd := parentCommand("image", "Load and list the nodes' images")
	cmd.AddCommand(
		withOutput(&cobra.Command{
			Use: "load FILE", Args: cobra.ExactArgs(1),
			Short: "Put a Docker or OCI archive, or a YAML file of simulated images, onto every node",
			Example: "  orrery image load app.tar\n  docker save app:v1 | orrery image load -\n" +
				"  orrery image load examples/images/shop.yaml",
		}, loadImages, func(w io.Writer, names []string) {
			for _, name := range names {
				fmt.Fprintln(w, "Loaded", name)
			}
		}),
		withOutput(&cobra.Command{Use: "list", Args: cobra.NoArgs, Short: "Show the images on the nodes"},
			func(ctx context.Context, _ []string) ([]cluster.Image, error) {
				return cluster.ListImages(ctx, dirFlag)
			},
			func(w io.Writer, images []cluster.Image) {
				fmt.Fprintln(w, "IMAGE\tNODES")
				for _, image := range images {
					fmt.Fprintf(w, "%s\t%s\n", image.Name, strings.Join(image.Nodes, ","))
				}
			}))
	return cmd
}

func loadImages(ctx context.Context, args []string) ([]string, error) {
	archive := os.Stdin
	if args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return nil, err
		}
		defer file.Close()
		archive = file
	}
	names, err := cluster.LoadImages(ctx, dirFlag, args[0], archive)
	if err != nil {
		return nil, fmt.Errorf("cannot load %s: %w", args[0], err)
	}
	return names, nil
}
