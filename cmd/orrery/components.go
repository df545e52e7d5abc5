package main

import (
	"cmp"
	"context"
	"net"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/orrery-k8s/orrery/apiserver"
	"github.com/orrery-k8s/orrery/controllers"
	"github.com/orrery-k8s/orrery/internal/cable"
	"github.com/orrery-k8s/orrery/internal/folder"
	"github.com/orrery-k8s/orrery/internal/pki"
	"github.com/orrery-k8s/orrery/scheduler"
)

func apiserverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apiserver", Args: cobra.NoArgs,
		Short: "Serve the API. In a new folder, also make the cluster's credentials",
	}
	inherited := cmd.Flags().Int("inherited-sockets", 0, "serve on this many open sockets, from file descriptor 3 on")
	hasNetwork := cmd.Flags().Bool("inherited-network", false, "reach real nodes in the network namespace that follows those sockets")
	cmd.Flags().Lookup("inherited-sockets").Hidden, cmd.Flags().Lookup("inherited-network").Hidden = true, true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, lock, err := folder.OpenToServe(dir, *inherited == 0)
		if err != nil {
			return err
		}
		defer lock.Close()
		options := apiserver.Options{DataDir: filepath.Join(folder.Private, "etcd"), Log: os.Stdout}
		options.CertFile, options.KeyFile = f.CertFiles("apiserver")
		options.ClientCAFile, _ = f.CertFiles("ca")
		options.KubeletClientCertFile, options.KubeletClientKeyFile = f.CertFiles(pki.KubeletClient)
		if options.TokenKeyFile, err = f.TokenKeyFile(); err != nil {
			return err
		}
		var nodeNetwork *os.File
		if *hasNetwork {
			nodeNetwork = os.NewFile(uintptr(3+*inherited), "network")
		}
		options.DialNode, options.DialPod, options.DialURL = cable.ToNodes(nodeNetwork), cable.ToPods(nodeNetwork), cable.ToHosts(f.Offline)
		if options.Listeners, err = listeners(f, *inherited); err != nil {
			return err
		}
		// From within the folder, the path of etcd's socket is short enough wherever the folder is.
		if err := os.Chdir(f.Dir); err != nil {
			return err
		}
		return apiserver.Run(cmd.Context(), options)
	}
	return cmd
}

func listeners(f *folder.Folder, inherited int) (all []net.Listener, err error) {
	if inherited == 0 {
		own, err := f.Listen()
		return []net.Listener{own}, err
	}
	for i := range inherited {
		file := os.NewFile(uintptr(3+i), "socket")
		listener, err := net.FileListener(file)
		if err := cmp.Or(err, file.Close()); err != nil {
			return nil, err
		}
		all = append(all, listener)
	}
	return all, nil
}

func schedulerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "scheduler", Args: cobra.NoArgs, Short: "Choose a node for each pod"}
	client := addClientFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return client.run(cmd, "scheduler", pki.Identity{User: pki.Scheduler}, func(ctx context.Context) error {
			return scheduler.Run(ctx, scheduler.Options{Config: client.config, Log: os.Stdout})
		})
	}
	return cmd
}

func controllerManagerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "controller-manager", Args: cobra.NoArgs, Short: "Run the controllers"}
	client := addClientFlags(cmd).withSpeed(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return client.run(cmd, "controller-manager", pki.Identity{User: pki.ControllerManager}, func(ctx context.Context) error {
			return controllers.Run(ctx, controllers.Options{Config: client.config, Speed: client.speed, Log: os.Stdout})
		})
	}
	return cmd
}

// A client is how a component reaches the API server: with a kubeconfig, or with its own certificate from the folder.
type client struct {
	kubeconfig string
	speed      float64

	config *rest.Config
	folder *folder.Folder // nil with a kubeconfig
}

func addClientFlags(cmd *cobra.Command) *client {
	c := &client{}
	cmd.Flags().StringVar(&c.kubeconfig, "kubeconfig", "", "how to reach the API server (default: the component's certificate in --dir)")
	return c
}

func (c *client) withSpeed(cmd *cobra.Command) *client {
	cmd.Flags().Float64Var(&c.speed, "speed", 0, "divide the control plane's waits by this (default: the cluster's speed)")
	return c
}

func (c *client) run(cmd *cobra.Command, name string, who pki.Identity, component func(context.Context) error) (err error) {
	if c.kubeconfig != "" {
		if c.config, err = clientcmd.BuildConfigFromFlags("", c.kubeconfig); err != nil {
			return err
		}
		return component(cmd.Context())
	}
	if c.folder, err = folder.Open(dir); err != nil {
		return err
	}
	lock, err := c.folder.Lock(name)
	if err != nil {
		return err
	}
	defer lock.Close()
	if c.config, err = c.folder.ComponentConfig(who); err != nil {
		return err
	}
	c.speed = cmp.Or(c.speed, c.folder.Speed)
	return component(cmd.Context())
}
