package kernel_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/orrery-k8s/orrery/"

// confinedDirs hold the code that a user's script can run. It runs inside the kubelet, and must not reach the host.
var confinedDirs = []string{"sim/internal/kernel", "sim/internal/programs", "sim/internal/shell", "sim/internal/standin", "sim/memfs"}

// allowedImports are the other packages that this code may import. One that ends with "/" stands for all below it.
var allowedImports = strings.Fields(`archive/tar bufio bytes cmp compress/ container/ context crypto crypto/ encoding/ errors
	flag fmt hash hash/ html io io/fs iter log maps math math/ mime net net/http net/netip net/textproto net/url path regexp
	regexp/syntax runtime slices sort strconv strings sync sync/atomic text/tabwriter time unicode unicode/
	net/http/httputil mvdan.cc/sh/v3/syntax mvdan.cc/sh/v3/pattern github.com/miekg/dns`)

// forbiddenNames are the parts of the allowed packages that reach the host. Each is the beginning of a name.
var forbiddenNames = strings.Fields(`net.Dial net.Listen net.Lookup net.Resolve net.DefaultResolver net.Interface net.File
	http.DefaultClient http.DefaultTransport http.ProxyFromEnvironment http.Get http.Head http.Post http.ListenAndServe
	http.Dir http.ServeFile http.FileServer tls.Dial tls.Listen tls.LoadX509KeyPair x509.SystemCertPool
	time.LoadLocation time.Local mime.TypeByExtension mime.ExtensionsByType tar.FileInfoHeader
	dns.Client dns.Dial dns.Exchange dns.ListenAndServe dns.Transfer dns.NewRR dns.ReadRR dns.NewZoneParser
	fmt.Print fmt.Scan log.Print log.Fatal log.Panic log.Default flag.Parse flag.CommandLine flag.ExitOnError httputil.`)

// harmlessNames begin like a forbidden name.
var harmlessNames = []string{"net.Listener", "http.Header", "httputil.NewChunkedReader", "time.Location"}

func TestNothingReachesTheHost(t *testing.T) {
	for _, dir := range confinedDirs {
		err := filepath.WalkDir(filepath.Join("../../..", dir), func(name string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
				checkConfined(t, name)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func checkConfined(t *testing.T, name string) {
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string]string{} // by the name that the file uses
	for _, spec := range file.Imports {
		importPath := strings.Trim(spec.Path.Value, `"`)
		if !mayImport(importPath) {
			t.Errorf("%s imports %s", name, importPath)
		}
		localName := path.Base(importPath)
		if spec.Name != nil {
			localName = spec.Name.Name
		}
		packages[localName] = path.Base(importPath)
	}
	for node := range ast.Preorder(file) {
		selector, isSelector := node.(*ast.SelectorExpr)
		if !isSelector {
			continue
		}
		if left, isName := selector.X.(*ast.Ident); isName {
			used := packages[left.Name] + "." + selector.Sel.Name
			begins := func(forbidden string) bool { return strings.HasPrefix(used, forbidden) }
			if slices.ContainsFunc(forbiddenNames, begins) && !slices.Contains(harmlessNames, used) {
				t.Errorf("%s uses %s", name, used)
			}
		}
	}
}

func mayImport(importPath string) bool {
	isConfined := func(dir string) bool { return strings.HasPrefix(importPath+"/", module+dir+"/") }
	isAllowed := func(allowed string) bool {
		return importPath == allowed || (strings.HasSuffix(allowed, "/") && strings.HasPrefix(importPath, allowed))
	}
	return slices.ContainsFunc(confinedDirs, isConfined) || slices.ContainsFunc(allowedImports, isAllowed)
}
