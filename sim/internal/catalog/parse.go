package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxFileSize is the size of the largest file of entries.
const MaxFileSize = 1 << 20

// A source is where an entry was written, for error messages.
type source struct {
	file string
	node *yaml.Node
}

// maxEntries is how many entries one file may have.
const maxEntries = 100

// Parse returns the entries in a YAML file. Their bases must be in the same file, or built in. An error names the file,
// the line and the field.
func Parse(file string, data []byte) (Catalog, error) {
	entries, err := parseEntries(file, data)
	if err != nil {
		return nil, err
	}
	if len(entries) > maxEntries {
		return nil, fmt.Errorf("%s has more than %d entries", file, maxEntries)
	}
	entries.link(slices.Concat(entries, Builtin()))
	if len(entries.Names()) == 0 {
		return nil, fmt.Errorf("%s describes no image: an entry needs names and tags", file)
	}
	for _, entry := range entries {
		image, err := entry.build("")
		if err != nil {
			return nil, err
		}
		if err := entry.validateUser(image); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// parseEntries decodes the entries of a file, and checks each by itself.
func parseEntries(file string, data []byte) (Catalog, error) {
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", file, MaxFileSize>>20)
	}
	// Only a Decoder can reject unknown fields, and only a Node knows its line. So each document is read twice.
	nodes, values := yaml.NewDecoder(bytes.NewReader(data)), yaml.NewDecoder(bytes.NewReader(data))
	values.KnownFields(true)
	var entries Catalog
	for {
		var document yaml.Node
		err := nodes.Decode(&document)
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not valid YAML: %s", file, describeSyntaxError(err, data))
		}
		var entry *Entry
		if err := values.Decode(&entry); err != nil {
			return nil, fmt.Errorf("%s: %s", file, describeDecodeError(err, &document))
		}
		if entry == nil {
			continue // an empty document
		}
		entry.source = source{file, document.Content[0]}
		if err := entry.validate(); err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
}

// describeSyntaxError adds the most common cause, which the library's message does not name.
func describeSyntaxError(err error, data []byte) string {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if bytes.Contains(data, []byte("\n\t")) {
		message += " (indent with spaces, not tabs)"
	}
	return message
}

// describeDecodeError rewords the library's first error, which names Go's types.
func describeDecodeError(err error, document *yaml.Node) string {
	var typeError *yaml.TypeError
	if !errors.As(err, &typeError) {
		return strings.TrimPrefix(err.Error(), "yaml: ")
	}
	message := typeError.Errors[0]
	unknownField := regexp.MustCompile(`^(line \d+): field (.*) not found in type catalog\.(\w+)`)
	if match := unknownField.FindStringSubmatch(message); match != nil {
		return fmt.Sprintf("%s: unknown field %q; the fields here are %s", match[1], match[2], strings.Join(fieldsOf(match[3]), ", "))
	}
	wrongType := regexp.MustCompile(`(?s)^line (\d+): cannot unmarshal (\S+) (?:\x60(.*?)(?:\.\.\.)?\x60 )?into (\S+)$`)
	match := wrongType.FindStringSubmatch(message)
	if match == nil {
		return message
	}
	line, tag, value, goType := match[1], match[2], match[3], match[4]
	field := findField(document, "the document", func(node *yaml.Node) bool {
		return strconv.Itoa(node.Line) == line && node.ShortTag() == tag && strings.HasPrefix(node.Value, value)
	})
	return fmt.Sprintf("line %s: %s: must be %s", line, field, describeType(goType))
}

func describeType(goType string) string {
	switch {
	case strings.HasPrefix(goType, "[]"):
		return "a list, such as [a, b]"
	case goType == "string" || goType == "catalog.Template":
		return "a string; put it in quotes if it begins with { or ["
	case goType == "bool":
		return "true or false"
	case goType == "uint16":
		return "a number from 0 to 65535"
	case goType == "uint8":
		return "a number from 0 to 255"
	case goType == "int":
		return "a whole number"
	case goType == "time.Duration":
		return "a duration, such as 50ms or 10s"
	}
	return "a mapping of names to values"
}

// findField returns the name of the innermost field whose value matches, or "". name is that of the node itself.
func findField(node *yaml.Node, name string, matches func(*yaml.Node) bool) string {
	for i, child := range node.Content {
		childName := name
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue // a key
			}
			childName = node.Content[i-1].Value
		}
		if found := findField(child, childName, matches); found != "" {
			return found
		}
	}
	if matches(node) {
		return name
	}
	return ""
}

// fieldsOf returns the YAML names of the fields of one of this package's types.
func fieldsOf(typeName string) []string {
	var names []string
	for _, value := range []any{&Entry{}, &File{}, &Server{}, &Requirement{}, &Route{}} {
		if t := reflect.TypeOf(value).Elem(); t.Name() == typeName {
			for _, field := range reflect.VisibleFields(t) {
				if field.IsExported() && !field.Anonymous {
					names = append(names, field.Tag.Get("yaml"))
				}
			}
		}
	}
	return names
}

// errorAt returns an error that names a field of the entry, and its line. The path has names and indexes, such as
// "files", 2, "mode".
func (e *Entry) errorAt(err error, path ...any) error {
	node, line, field := e.source.node, e.source.node.Line, ""
	for _, step := range path {
		var next *yaml.Node
		switch step := step.(type) {
		case int:
			field += fmt.Sprintf("[%d]", step)
			if step < len(node.Content) {
				next = node.Content[step]
				line = next.Line
			}
		case string:
			field += "." + step
			for i := 0; i+1 < len(node.Content); i += 2 {
				if node.Content[i].Value == step {
					next, line = node.Content[i+1], node.Content[i].Line
				}
			}
		}
		if next != nil {
			node = next
		}
	}
	return fmt.Errorf("%s: line %d: %s: %w", e.source.file, line, strings.TrimPrefix(field, "."), err)
}
