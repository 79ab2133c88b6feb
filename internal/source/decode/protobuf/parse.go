package protobuf

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/epochseal/epochseal/internal/source/decode/schematext"
)

// The parser takes memory for each token, and much more for each level of nesting.
const (
	maxMarks   = 100_000 // punctuation marks and strings, in a schema with its imports
	maxNesting = 100
)

// measure counts the marks in source, outside comments, and checks the bounds before the parser sees it.
func (l *linker) measure(source string) error {
	for depth := 0; source != ""; {
		c, rest := source[0], source[1:]
		switch {
		case strings.HasPrefix(source, "//"):
			_, source, _ = strings.Cut(source, "\n")
			continue
		case strings.HasPrefix(source, "/*"):
			_, source, _ = strings.Cut(source[2:], "*/")
			continue
		case c == '"' || c == '\'':
			rest = afterString(rest, c)
		case strings.IndexByte("{[(<", c) >= 0:
			depth++
		case strings.IndexByte("}])>", c) >= 0:
			depth = max(depth-1, 0)
		case strings.IndexByte(";,.:=-", c) < 0:
			source = rest
			continue
		}
		source = rest
		if l.marks++; l.marks > maxMarks {
			return fmt.Errorf("it has over %d punctuation marks and strings; remove unused types", maxMarks)
		}
		if depth > maxNesting {
			return fmt.Errorf("its brackets are nested over %d deep", maxNesting)
		}
	}
	return nil
}

// afterString returns what follows the closing quote.
func afterString(s string, quote byte) string {
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case quote:
			return s[i+1:]
		}
	}
	return ""
}

// parse reads a .proto file's text, or its descriptor in base64, which is what serializers send to a registry.
func (l *linker) parse(name, source string) (*descriptorpb.FileDescriptorProto, error) {
	if serialized, err := base64.StdEncoding.DecodeString(source); err == nil {
		file := &descriptorpb.FileDescriptorProto{}
		if err := proto.Unmarshal(serialized, file); err != nil {
			return nil, fmt.Errorf("%s is neither a .proto file nor a descriptor", name)
		}
		file.Name = &name
		return file, pare(file)
	}
	if err := l.measure(source); err != nil {
		return nil, err
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(name, strings.NewReader(source), handler)
	if err != nil {
		return nil, err
	}
	// The linker validates. The parser would refuse "option map_entry", with which registries print maps.
	result, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	if err := pare(result.FileDescriptorProto()); err != nil {
		return nil, err
	}
	_, err = options.InterpretUnlinkedOptions(result)
	return result.FileDescriptorProto(), err
}

// pare removes services and extensions, which do not bear on reading, and bounds the full names.
func pare(file *descriptorpb.FileDescriptorProto) error {
	file.Service, file.Extension, file.SourceCodeInfo = nil, nil, nil
	if !pareScope(len(file.GetPackage()), file.MessageType, file.EnumType) {
		return fmt.Errorf("%s has a full name of over %d bytes", file.GetName(), schematext.MaxNameBytes)
	}
	return nil
}

// pareScope pares the types in a scope whose name is so many bytes long, and reports whether their names fit.
func pareScope(length int, messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto) bool {
	tooLong := func(name string) bool { return length+len(".")+len(name) > schematext.MaxNameBytes }
	for _, m := range messages {
		m.Extension = nil
		if tooLong(m.GetName()) || !pareScope(length+len(".")+len(m.GetName()), m.NestedType, m.EnumType) {
			return false
		}
	}
	return !slices.ContainsFunc(enums, func(e *descriptorpb.EnumDescriptorProto) bool { return tooLong(e.GetName()) })
}
