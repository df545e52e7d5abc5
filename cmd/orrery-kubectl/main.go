// Orrery-kubectl is the real kubectl, built from its library, for the lessons and for those who have none. It has a
// name of its own so that "go install" cannot replace the kubectl that a user already has.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	"k8s.io/kubectl/pkg/cmd"
	"k8s.io/kubectl/pkg/cmd/util"
)

func main() {
	os.Args[0] = "kubectl" // it sends this name as its User-Agent, which shows in managedFields and in traces
	util.CheckErr(setVersion())
	util.CheckErr(cli.RunNoErrOutput(cmd.NewDefaultKubectlCommand()))
}
