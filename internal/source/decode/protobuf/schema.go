// Package protobuf turns Protobuf messages into plain JSON, by the rules in docs/decoders.md.
package protobuf

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/source/decode/schematext"
)

// rootName stands for the file name of a schema's own text, which is not kept.
const rootName = "<schema>"

// Compile prepares to read what was written with a schema.
func Compile(schema format.Schema) (*Decoder, error) {
	if schema.Type != format.SchemaProtobuf {
		return nil, fmt.Errorf("the schema is of type %s, not Protobuf; choose the decoder of that type", text.Safe(schema.Type))
	}
	if err := schematext.CheckSize(schema); err != nil {
		return nil, err
	}
	file, err := link(schema.Text, func(name string) (string, error) {
		i := slices.IndexFunc(schema.References, func(r format.SchemaReference) bool { return r.Name == name })
		if i < 0 {
			return "", fs.ErrNotExist
		}
		return schema.References[i].Text, nil
	}, nil)
	if err != nil {
		return nil, err
	}
	bare := file.Messages().Get(0)
	if schema.Message != "" {
		if bare, err = choose(file, schema.Message); err != nil {
			return nil, err
		}
	}
	p := newPlanner()
	d := &Decoder{bare: p.message(bare), indexed: p.index(file.Messages())}
	p.finish()
	return d, nil
}

// ReadSchemaFile reads and checks a .proto file, and the files that it imports from its folder. The
// message's name may lack its package, and may be empty if the file has only one message at its top.
func ReadSchemaFile(path, message string) (format.Schema, error) {
	source, err := schematext.ReadFile(path)
	if err != nil {
		return format.Schema{}, err
	}
	schema := format.Schema{Type: format.SchemaProtobuf, Text: source}
	size := len(source)
	file, err := link(source, func(name string) (string, error) {
		if !filepath.IsLocal(name) {
			return "", errors.New("it is outside the schema's folder; copy it there, and import it by that name")
		}
		imported, err := schematext.ReadFile(filepath.Join(filepath.Dir(path), name))
		if size += len(imported); size > format.MaxSchemaBytes {
			return "", schematext.ErrTooLarge
		}
		return imported, err
	}, &schema.References)
	if err != nil {
		return format.Schema{}, fmt.Errorf("%s: %w", path, err)
	}
	chosen, err := choose(file, message)
	if err == nil {
		schema.Message = string(chosen.FullName())
		err = schematext.CheckSize(schema)
	}
	if err != nil {
		return format.Schema{}, fmt.Errorf("%s: %w", path, err)
	}
	return schema, nil
}

// choose finds a message in file by its full name, or else by its name within the package.
func choose(file protoreflect.FileDescriptor, name string) (protoreflect.MessageDescriptor, error) {
	if name == "" && file.Messages().Len() == 1 {
		return file.Messages().Get(0), nil
	}
	all := declared(nil, file.Messages())
	for _, full := range []string{strings.TrimPrefix(name, "."), string(file.Package()) + "." + name} {
		if i := slices.IndexFunc(all, func(m protoreflect.MessageDescriptor) bool { return string(m.FullName()) == full }); i >= 0 {
			return all[i], nil
		}
	}
	const listed = 50
	var names []string
	for _, m := range all[:min(len(all), listed)] {
		names = append(names, string(m.FullName()))
	}
	if len(all) > listed {
		names = append(names, fmt.Sprintf("or %d more", len(all)-listed))
	}
	if name == "" {
		return nil, fmt.Errorf("the schema has several messages; name one of %s", strings.Join(names, ", "))
	}
	return nil, fmt.Errorf("the schema has no message %.100q; name one of %s", name, strings.Join(names, ", "))
}

func declared(all []protoreflect.MessageDescriptor, messages protoreflect.MessageDescriptors) []protoreflect.MessageDescriptor {
	for i := range messages.Len() {
		if m := messages.Get(i); !m.IsMapEntry() {
			all = declared(append(all, m), m.Messages())
		}
	}
	return all
}

// link compiles source, which must declare a message. It gets imports from open, and what that does
// not have from the built-in files. If opened is not nil, it gains each file from open after that file's imports.
func link(source string, open func(name string) (string, error), opened *[]format.SchemaReference) (protoreflect.FileDescriptor, error) {
	l := linker{open: open, linked: map[string]bool{}}
	root, err := l.parse(rootName, source)
	var file protoreflect.FileDescriptor
	if err == nil {
		file, err = l.link(root)
	}
	if err != nil {
		// The library varies the space after its prefix from build to build.
		cause := strings.NewReplacer("proto: ", "", "proto:\u00a0", "").Replace(err.Error())
		return nil, fmt.Errorf("the Protobuf schema is not valid: %s", text.Safe(fmt.Sprintf("%.1000s", cause)))
	}
	if file.Messages().Len() == 0 {
		return nil, errors.New("the Protobuf schema declares no message; give the file that declares it")
	}
	if opened != nil {
		*opened = l.opened
	}
	return file, nil
}

type linker struct {
	open   func(name string) (string, error)
	opened []format.SchemaReference
	opens  int
	marks  int
	files  protoregistry.Files
	order  []string        // the names in files
	linked map[string]bool // false while a file's imports are being linked
}

func (l *linker) link(file *descriptorpb.FileDescriptorProto) (protoreflect.FileDescriptor, error) {
	for _, name := range file.Dependency {
		switch linked, met := l.linked[name]; {
		case linked:
			continue
		case met:
			return nil, fmt.Errorf("the import %q leads back to itself", name)
		}
		l.linked[name] = false
		if err := l.linkImport(name); err != nil {
			return nil, err
		}
		l.linked[name] = true
	}
	// A file sees all earlier ones, because the library's walk of public imports can take exponential time.
	file.Dependency, file.PublicDependency, file.WeakDependency = l.order, nil, nil
	linked, err := protodesc.NewFile(file, &l.files)
	if err == nil && linked.Syntax() == protoreflect.Editions {
		// The library applies message_encoding only to fields that it already knows to be messages.
		linked, err = protodesc.NewFile(protodesc.ToFileDescriptorProto(linked), &l.files)
	}
	if err != nil {
		return nil, err
	}
	l.order = append(l.order, linked.Path())
	return linked, l.files.RegisterFile(linked)
}

func (l *linker) linkImport(name string) error {
	source, err := l.open(name)
	var file *descriptorpb.FileDescriptorProto
	given := err == nil
	switch {
	case given:
		if l.opens++; l.opens > schematext.MaxReferences {
			return fmt.Errorf("it imports over %d files", schematext.MaxReferences)
		}
		file, err = l.parse(name, source)
	case errors.Is(err, fs.ErrNotExist):
		file, err = l.builtIn(name)
	default:
		err = fmt.Errorf("cannot read the import %q: %w", name, err)
	}
	if err == nil {
		_, err = l.link(file)
	}
	if given {
		l.opened = append(l.opened, format.SchemaReference{Name: name, Text: source})
	}
	return err
}

func (l *linker) builtIn(name string) (*descriptorpb.FileDescriptorProto, error) {
	if source, ok := confluentFiles[name]; ok {
		return l.parse(name, source)
	}
	for _, file := range googleFiles {
		if file.Path() == name {
			return protodesc.ToFileDescriptorProto(file), nil
		}
	}
	return nil, fmt.Errorf("the import %s is missing; put it at that path in the schema's folder, or register it as a reference", name)
}
