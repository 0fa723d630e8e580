package cfn

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the largest file that Read accepts: twice CloudFormation's limit.
const MaxBytes = 2 << 20

// maxAliased bounds what YAML aliases may add to a template, counting one for
// each value and each byte of text.
const maxAliased = MaxBytes

// ErrNotTemplate is the error for a file that is not meant to be a template.
var ErrNotTemplate = errors.New("not a CloudFormation template: it has no Resources section")

var (
	resourcesKey = regexp.MustCompile(`\bResources["']?\s*:`)
	// YAML in flow style also begins with a brace.
	jsonStart = regexp.MustCompile(`^\s*\{\s*["/]`)
)

// Read parses a template in YAML or JSON.
func Read(r io.Reader) (*Template, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	tooLarge := len(data) > MaxBytes
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("not text; save it as UTF-8: %w", err)
	case !resourcesKey.Match(data):
		return nil, ErrNotTemplate
	case tooLarge:
		return nil, errors.New("larger than 2 MB, and CloudFormation accepts only 1 MB; split it into nested stacks")
	}
	parse := parseYAML
	if jsonStart.Match(data) {
		parse, data = ParseJSON, withoutTrailingCommas(data)
	}
	root, err := parse(data)
	if err != nil {
		return nil, err
	}
	resources := root.Get("Resources")
	if resources == nil || resources.Kind != Map {
		return nil, ErrNotTemplate
	}
	expandEvents(resources)
	return newTemplate(root), nil
}

// withoutTrailingCommas blanks the commas that end a list or an object, which cfn-lint reads too.
func withoutTrailingCommas(data []byte) []byte {
	comma, quoted := -1, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted, comma = !quoted, -1
		case quoted || c <= ' ':
		case c == ',':
			comma = i
		case comma >= 0 && (c == '}' || c == ']'):
			data[comma], comma = ' ', -1
		default:
			comma = -1
		}
	}
	return data
}

// ParseJSON parses one JSON value. The YAML parser would do but for escapes
// that only JSON has, such as surrogate pairs.
func ParseJSON(data []byte) (*Node, error) {
	// Unmarshal places errors better than Token does, and bounds the nesting.
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		line := 1
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n"))
		}
		return nil, fmt.Errorf("not valid JSON: line %d: %w", line, err)
	}
	r := jsonReader{data: data, decoder: json.NewDecoder(bytes.NewReader(data)), line: 1}
	r.decoder.UseNumber()
	return r.value()
}

type jsonReader struct {
	data    []byte
	decoder *json.Decoder
	offset  int64
	line    int
}

func (r *jsonReader) value() (*Node, error) {
	token, err := r.decoder.Token()
	if err != nil {
		return nil, err
	}
	end := r.decoder.InputOffset()
	r.line += bytes.Count(r.data[r.offset:end], []byte("\n"))
	r.offset = end

	n := &Node{Line: r.line}
	switch token {
	case json.Delim('['):
		n.Kind = List
	case json.Delim('{'):
		n.Kind = Map
	case nil:
		return n, nil
	default:
		n.Text = fmt.Sprint(token)
		return n, nil
	}
	for r.decoder.More() {
		item, err := r.value()
		if err != nil {
			return nil, err
		}
		if n.Kind == List {
			n.Items = append(n.Items, item)
			continue
		}
		value, err := r.value()
		if err != nil {
			return nil, err
		}
		value.Line = item.Line
		n.set(item.Text, value)
	}
	_, err = r.decoder.Token()
	return n, err
}

func parseYAML(data []byte) (*Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return &Node{}, nil
		case errors.Is(err, io.EOF):
			r := yamlReader{anchors: map[*yaml.Node]anchor{}}
			return r.value(root)
		case err != nil:
			return nil, fmt.Errorf("not valid YAML: %s; check the indentation, and for tabs or no-break spaces", strings.TrimPrefix(err.Error(), "yaml: "))
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("line %d: a second YAML document begins, and a template is only one; give each its own file", document.Content[0].Line)
		default:
			root = document.Content[0]
		}
	}
}

// anchor is a finished YAML value that aliases may repeat.
type anchor struct {
	node *Node
	size int
}

type yamlReader struct {
	anchors map[*yaml.Node]anchor
	size    int // of the values so far, with aliases written out
	aliased int // the part of size that came from aliases
}

func (r *yamlReader) value(y *yaml.Node) (*Node, error) {
	if y.Kind == yaml.AliasNode {
		target, finished := r.anchors[y.Alias]
		r.size += target.size
		r.aliased += target.size
		if !finished || r.aliased > maxAliased {
			return nil, fmt.Errorf("line %d: YAML aliases expand to more than 2 MB; write the values out, or use a mapping", y.Line)
		}
		return target.node.movedTo(y.Line), nil
	}

	start := r.size
	r.size += 1 + len(y.Value)
	n := &Node{Line: y.Line}
	items := make([]*Node, len(y.Content))
	for i, child := range y.Content {
		var err error
		if items[i], err = r.value(child); err != nil {
			return nil, err
		}
	}
	switch {
	case y.Kind == yaml.SequenceNode:
		n.Kind, n.Items = List, items
	case y.Kind == yaml.MappingNode:
		n.Kind = Map
		n.setPairs(items)
	case y.Tag != "!!null":
		n.Text = y.Value
	}
	n = longForm(y.Tag, n)
	if y.Anchor != "" {
		r.anchors[y] = anchor{n, r.size - start}
	}
	return n, nil
}

// setPairs fills a map from alternating keys and values, with YAML's merge key.
func (n *Node) setPairs(pairs []*Node) {
	for i := 0; i+1 < len(pairs); i += 2 {
		key, value := pairs[i], pairs[i+1]
		if key.Text != "<<" {
			n.set(key.Text, value.movedTo(key.Line))
			continue
		}
		for _, merged := range value.Elements() {
			for name, field := range merged.Fields() {
				if n.Get(name) == nil {
					n.set(name, field)
				}
			}
		}
	}
}

// longForm turns `!Sub x` into `{Fn::Sub: x}`.
func longForm(tag string, n *Node) *Node {
	name, short := strings.CutPrefix(tag, "!")
	if !short || name == "" || name[0] == '!' {
		return n
	}
	if name != "Ref" && name != "Condition" {
		name = "Fn::" + name
	}
	call := &Node{Kind: Map, Line: n.Line}
	call.set(name, n)
	return call
}
