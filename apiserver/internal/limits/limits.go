// Package limits weighs a request's body before it is decoded.
//
// Its size in bytes says little. "{}," is three bytes and decodes to a container of four hundred, and ten lines of YAML
// aliases stand for a billion values. So each format is first skimmed, without building anything.
package limits

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/encoding/protowire"
)

// The limits.
const (
	Bytes  = 3 << 20
	Values = 100_000
	Depth  = 200

	yamlMarks = 4 * Values
)

// An Error says which limit a body has passed.
type Error string

func (e Error) Error() string { return string(e) }

var (
	errTooMany = Error(fmt.Sprintf("the body has more than %d values", Values))
	errTooDeep = Error(fmt.Sprintf("the body is nested more than %d deep", Depth))
	errAliases = Error(fmt.Sprintf("the body's aliases expand to more than %d bytes", Bytes))
	errMarks   = Error(fmt.Sprintf("the body has more than %d lines and punctuation marks: send it as JSON", yamlMarks))
)

// CheckJSON counts the brackets and commas outside strings.
func CheckJSON(body []byte) error {
	values, depth, inString := 0, 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			values, depth = values+1, depth+1
		case c == '}' || c == ']':
			depth--
		case c == ',':
			values++
		}
		if depth > Depth {
			return errTooDeep
		}
	}
	if values > Values {
		return errTooMany
	}
	return nil
}

// CheckYAML measures the documents as they would be with their aliases written out. It also fails on bad syntax.
func CheckYAML(body []byte) error {
	// YAML cannot be skimmed without parsing it. But every value needs one of these, which bounds the cost of that.
	marks := 0
	for _, mark := range []byte("\n\r,:?[{") {
		marks += bytes.Count(body, []byte{mark})
	}
	if marks+bytes.Count(body, []byte("- ")) > yamlMarks {
		return errMarks
	}
	var weight scale
	for decoder := yaml.NewDecoder(bytes.NewReader(body)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := weight.addYAML(&document, 0); err != nil {
			return err
		}
	}
}

// CheckProtobuf takes for a message whatever reads as one, since only the schema tells a message from a string.
func CheckProtobuf(body []byte) error {
	return new(scale).addMessage(bytes.TrimPrefix(body, []byte("k8s\x00")), 0)
}

type scale struct{ values, bytes int }

func (s *scale) add(size, depth int) error {
	switch s.values, s.bytes = s.values+1, s.bytes+size; {
	case depth > Depth:
		return errTooDeep
	case s.values > Values:
		return errTooMany
	case s.bytes > Bytes:
		return errAliases
	}
	return nil
}

func (s *scale) addYAML(node *yaml.Node, depth int) error {
	if node.Alias != nil {
		node = node.Alias
	}
	err := s.add(len(node.Value), depth)
	for i := 0; i < len(node.Content) && err == nil; i++ {
		err = s.addYAML(node.Content[i], depth+1)
	}
	return err
}

func (s *scale) addMessage(message []byte, depth int) (err error) {
	for len(message) > 0 && err == nil {
		_, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			break
		}
		if kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(message)
			inner, _ := protowire.ConsumeBytes(message[tag:])
			if err = s.add(0, 0); err == nil && depth < Depth { // no kind is that deep, so what is must be a string
				err = s.addMessage(inner, depth+1)
			}
		}
		message = message[length:]
	}
	return err
}
