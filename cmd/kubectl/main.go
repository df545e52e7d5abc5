// Kubectl is the real kubectl, built from its library, for those who have none.
package main

import (
	"k8s.io/component-base/cli"
	"k8s.io/component-base/version"
	"k8s.io/kubectl/pkg/cmd"
	"k8s.io/kubectl/pkg/cmd/util"
)

func main() {
	if version.Get().Major == "" { // only make tells it its version, and "kubectl version" fails on the placeholder
		util.CheckErr(version.SetDynamicVersion("v0.0.0-unstamped"))
	}
	util.CheckErr(cli.RunNoErrOutput(cmd.NewDefaultKubectlCommand()))
}
