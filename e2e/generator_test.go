package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// The generator takes a valid object from testdata/generator and makes one or two small changes to it. It learns which
// fields exist from the other cluster's OpenAPI document, so it uses only those that both servers know.

type object = map[string]any

// A schema is as much of OpenAPI as the generator needs.
type schema struct {
	Ref                  string `json:"$ref"`
	AllOf                []*schema
	Type, Format         string
	Enum                 []any
	Items                *schema
	Properties           map[string]*schema
	AdditionalProperties *schema
	Required             []string
}

// Values that are right for some fields and just wrong for others.
var (
	words = []any{
		"", "web", "Web", "a_b", "a.b", "a b", "-a", "9", "example.com/a", "a/b/c", "/a", "/a/../b", "../a", "*", "*.a.b", "None",
		strings.Repeat("a", 53), strings.Repeat("a", 64), strings.Repeat("a", 254),
		"192.0.2.7", "10.96.0.77", "127.0.0.1", "2001:db8::1", "192.0.2.0/28",
	}
	numbers   = []any{-1, 0, 1, 2, 7, 101, 512, 30001, 65536, 100001, 1<<31 - 1}
	shares    = []any{-1, 0, 1, 65536, "", "0%", "50%", "101%", "5", "http", "Not_a_port"}
	amounts   = []any{"-1", "0", "1", "0.0001", "1500m", "4", "1Ki", "2Gi"}
	keys      = []any{"app", "", "a b", "example.com/a", "a/b/c", "..a", "A"}
	resources = []any{"cpu", "memory", "storage", "pods", "ephemeral-storage", "hugepages-2Mi", "limits.cpu", "example.com/gpu", "a b"}
)

// leftAlone finds the paths that the generator never sets.
var leftAlone = regexp.MustCompile(`(` + strings.Join([]string{
	// What says where the request goes, and what the server owns.
	`^|^\.(apiVersion|kind|metadata(\.namespace)?)`,
	`metadata\.(uid|resourceVersion|generation|generateName|selfLink|managedFields|creationTimestamp|deletion\w+)`,
	// Storage drivers that CSI has replaced, and Windows. Orrery does not look into them.
	`\.(awsElasticBlockStore|azureDisk|azureFile|cephfs|cinder|fc|flexVolume|flocker|gcePersistentDisk|gitRepo|glusterfs)`,
	`\.(iscsi|photonPersistentDisk|portworxVolume|quobyte|rbd|scaleIO|storageos|vsphereVolume|windowsOptions)`,
	// Behind a feature gate that is off in 1.34, which therefore drops or refuses them.
	`\.(clusterTrustBundle|podCertificate|fileKeyRef|stopSignal|restartPolicyRules|hostnameOverride|seLinuxChangePolicy)`,
	`\.(tolerance|deprecatedTopology|containers\[\d+\]\.restartPolicy|preferredHolder|configSource)`,
	`\.(dataSourceRef\.namespace|status\.config|volumes\[\d+\]\.image)`,
}, "|") + `)$`)

type generator struct {
	*rand.Rand
	schemas map[string]*schema
	seen    map[string][]any // the values that the valid objects have, by the name of their field
}

// A spot is a value within an object.
type spot struct {
	path, field string
	schema      *schema
	value       any
	set         func(any) // nil removes it
}

func (g *generator) resolve(s *schema) *schema {
	if len(s.AllOf) > 0 {
		s = s.AllOf[0]
	}
	name := strings.TrimPrefix(s.Ref, "#/components/schemas/")
	if strings.HasSuffix(name, ".Quantity") {
		return &schema{Format: "quantity"}
	}
	return cmp.Or(g.schemas[name], s)
}

// spots returns a spot and everything within it.
func (g *generator) spots(at spot) []spot {
	all := []spot{at}
	switch value := at.value.(type) {
	case object:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if inner := g.member(at, name); inner.schema != nil {
				all = append(all, g.spots(inner)...)
			}
		}
	case []any:
		for i := range value {
			item := g.item(at, i)
			item.value, item.set = value[i], func(v any) {
				if value[i] = v; v == nil {
					at.set(slices.Delete(value, i, i+1))
				}
			}
			all = append(all, g.spots(item)...)
		}
	}
	return all
}

func (g *generator) item(of spot, i int) spot {
	return spot{path: fmt.Sprintf("%s[%d]", of.path, i), field: of.field, schema: g.resolve(of.schema.Items)}
}

func (g *generator) member(of spot, name string) spot {
	fields := of.value.(object)
	inner := spot{path: of.path + "." + name, field: name, value: fields[name], set: func(v any) {
		if fields[name] = v; v == nil {
			delete(fields, name)
		}
	}}
	if s := cmp.Or(of.schema.Properties[name], of.schema.AdditionalProperties); s != nil {
		inner.schema = g.resolve(s)
	}
	return inner
}

func (g *generator) learn(valid object, s *schema) {
	for _, at := range g.spots(spot{schema: s, value: valid}) {
		if _, isText := at.value.(string); isText && at.schema.Type == "string" && at.schema.Format == "" {
			g.seen[at.field] = append(g.seen[at.field], at.value)
		}
	}
}

// vary returns a changed copy of an object, and says what it changed.
func (g *generator) vary(valid object, s *schema) (varied object, changes []string) {
	varied = runtime.DeepCopyJSON(valid)
	for count := pick(g, []int{1, 1, 2}); len(changes) < count; {
		at, value := g.change(pick(g, g.spots(spot{schema: s, value: varied})))
		if !leftAlone.MatchString(at.path) {
			at.set(value)
			text, _ := json.Marshal(value)
			changes = append(changes, fmt.Sprintf("%s=%.200s", at.path, text))
		}
	}
	return varied, changes
}

// change returns a spot at or in the given one, and its new value.
func (g *generator) change(at spot) (spot, any) {
	if g.IntN(6) == 0 {
		return at, nil
	}
	switch value := at.value.(type) {
	case object:
		if name, ok := g.fieldOf(at.schema); ok {
			at = g.member(at, name)
		}
	case []any:
		if len(value) > 0 && g.IntN(2) == 0 {
			var twin any
			text, _ := json.Marshal(pick(g, value))
			_ = json.Unmarshal(text, &twin)
			return at, append(value, twin)
		}
		return at, append(value, g.invent(g.item(at, len(value)), 2))
	}
	return at, g.invent(at, 2)
}

func (g *generator) fieldOf(s *schema) (name string, ok bool) {
	switch {
	case len(s.Properties) > 0:
		return pick(g, slices.Sorted(maps.Keys(s.Properties))), true
	case s.AdditionalProperties == nil:
		return "", false
	case g.resolve(s.AdditionalProperties).Format == "quantity":
		return pick(g, resources).(string), true
	}
	return pick(g, keys).(string), true
}

// invent returns a value of the right type. Whether it is a valid one is for the servers to say.
func (g *generator) invent(at spot, depth int) any {
	s, field := at.schema, at.field
	switch {
	case s.Format == "quantity":
		return pick(g, amounts)
	case s.Format == "int-or-string":
		return pick(g, shares)
	case s.Format == "date-time":
		return "2026-01-02T03:04:05.000000Z"
	case s.Format == "byte":
		return pick(g, []any{"", "e30="})
	case s.Type == "boolean":
		return g.IntN(2) == 0
	case s.Type == "integer":
		return pick(g, numbers)
	case s.Type == "string" && len(s.Enum) > 0:
		return pick(g, append([]any{"", "Other"}, s.Enum...))
	case s.Type == "string" && len(g.seen[field]) > 0 && g.IntN(3) == 0:
		return pick(g, g.seen[field])
	case s.Type == "string":
		return pick(g, words)
	case s.Type == "array":
		return []any{g.invent(g.item(at, 0), depth)}
	}
	made, names := spot{path: at.path, schema: s, value: object{}}, slices.Clone(s.Required)
	for range g.IntN(3) {
		if name, ok := g.fieldOf(s); ok {
			names = append(names, name)
		}
	}
	for _, name := range names {
		if inner := g.member(made, name); depth > 0 && !leftAlone.MatchString(inner.path) {
			inner.set(g.invent(inner, depth-1))
		}
	}
	return made.value
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }
