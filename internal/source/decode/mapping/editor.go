package mapping

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/itchyny/gojq"
)

// editor applies the updates of one assignment. It copies each container at most once, so that
// ".readings[].t += 1" takes linear time, and charges for each copy. gojq does the same, but out of
// the meter's sight. Slices and wrong keys are left to gojq.
type editor struct {
	*meter
	root    any
	dropped []any // paths
}

// These are containers that the editor has made, and that no program has seen yet.
type (
	ownObject map[string]any
	ownArray  []any
)

var errPath = errors.New("a path must be an array")

// The library's own functions, for the rare cases.
var (
	libraryGetPath     = library("getpath($a)")
	librarySetPath     = library("setpath($a; $b)")
	libraryDeletePaths = library("delpaths($a)")
)

func library(call string) func(v, a, b any) any {
	code := sync.OnceValue(func() *gojq.Code {
		code, err := gojq.Compile(mustParse(call), gojq.WithVariables([]string{"$a", "$b"}))
		if err != nil {
			panic(err)
		}
		return code
	})
	return func(v, a, b any) any {
		result, _ := code().Run(v, a, b).Next()
		return result
	}
}

// plainChild returns v[key] if key is a string and v an object, or key is a small index and v an
// array. null counts as either.
func plainChild(v, key any) (child any, ok bool) {
	if name, ok := key.(string); ok {
		object, ok := asObject(v)
		return object[name], ok
	}
	array, ok := asArray(v)
	i, isIndex := smallIndex(key, len(array))
	if ok && isIndex && i < len(array) {
		child = array[i]
	}
	return child, ok && isIndex
}

func asObject(v any) (map[string]any, bool) {
	if own, ok := v.(ownObject); ok {
		return own, true
	}
	object, ok := v.(map[string]any)
	return object, ok || v == nil
}

func asArray(v any) ([]any, bool) {
	if own, ok := v.(ownArray); ok {
		return own, true
	}
	array, ok := v.([]any)
	return array, ok || v == nil
}

func smallIndex(key any, length int) (int, bool) {
	if text, ok := key.(json.Number); ok && len(text) > plainDigits {
		return 0, false // Parsing it has not been paid for.
	}
	i, ok := gojq.ToInt(key)
	if i < 0 {
		i += length
	}
	return i, ok && 0 <= i && i < maxMemory
}

// publish makes the editor's containers in v into ordinary values.
func publish(v any) any {
	switch v := v.(type) {
	case ownObject:
		for key, member := range v {
			if isOwn(member) {
				v[key] = publish(member)
			}
		}
		return map[string]any(v)
	case ownArray:
		for i, element := range v {
			v[i] = publish(element)
		}
		return []any(v)
	}
	return v
}

func isOwn(v any) bool {
	switch v.(type) {
	case ownObject, ownArray:
		return true
	}
	return false
}

// get returns the value at path. The caller then sets or drops that path.
func (e *editor) get(path any) any {
	v := e.root
	for _, key := range path.([]any) {
		var ok bool
		if v, ok = plainChild(v, key); !ok {
			e.root = publish(e.root)
			costGetPath(e.meter, e.root, []any{path})
			if e.exceeded != nil {
				return nil
			}
			return libraryGetPath(e.root, path, nil)
		}
	}
	if !isOwn(v) {
		return v
	}
	// Storing the published value makes a later update copy it again.
	v = publish(v)
	e.set(path, v)
	return v
}

// set returns nil or an error.
func (e *editor) set(path, value any) any {
	keys, ok := path.([]any)
	if !ok {
		return errPath
	}
	if len(keys) > maxValueDepth {
		e.stop(errDepth)
	}
	root := e.update(e.root, keys, value)
	if err, failed := root.(error); failed {
		return err
	}
	e.root = root
	return nil
}

// update returns v with value at path, or an error.
func (e *editor) update(v any, path []any, value any) any {
	if !e.step(1) {
		return e.exceeded
	}
	if len(path) == 0 {
		return value
	}
	e.scan(path[0])
	child, ok := plainChild(v, path[0])
	if !ok {
		return e.updateByLibrary(publish(v), path, value)
	}
	child = e.update(child, path[1:], value)
	if _, failed := child.(error); failed {
		return child
	}
	if name, ok := path[0].(string); ok {
		return e.withMember(v, name, child)
	}
	return e.withElement(v, path[0], child)
}

func (e *editor) withMember(v any, name string, member any) any {
	own, ok := v.(ownObject)
	if !ok {
		object, _ := asObject(v)
		if !e.copyObject(object, 0) {
			return e.exceeded
		}
		if own = maps.Clone(object); own == nil {
			own = ownObject{}
		}
	}
	own[name] = member
	e.allocate(memberBytes)
	e.widest = max(e.widest, sorting(int64(len(own))))
	return own
}

func (e *editor) withElement(v, key, element any) any {
	array, _ := asArray(v)
	i, _ := smallIndex(key, len(array))
	missing := max(i+1-len(array), 0)
	if !e.makeArray(int64(missing)) {
		return e.exceeded
	}
	if !isOwn(v) {
		if !e.makeArray(size(array)) {
			return e.exceeded
		}
		array = slices.Clone(array)
	}
	array = append(array, make([]any, missing)...)
	array[i] = element
	return ownArray(array)
}

func (e *editor) updateByLibrary(v any, path []any, value any) any {
	// Each key can copy a container that is no heavier than v and value, or pad an array up to itself.
	e.makeObject(times(e.weigh(v)+size(value), size(path)))
	e.weigh(path)
	for _, key := range path {
		if e.exceeded != nil {
			break
		}
		if i, _ := gojq.ToInt(key); i > 0 {
			e.makeArray(int64(i))
		}
	}
	if e.exceeded != nil {
		return e.exceeded
	}
	return librarySetPath(v, path, value)
}

func (e *editor) drop(path any) any {
	e.dropped = append(e.dropped, path)
	return nil
}

func (e *editor) finish() any {
	if len(e.dropped) == 0 {
		return publish(e.root)
	}
	return deletePaths(e.meter, publish(e.root), []any{e.dropped})
}

func setPath(m *meter, v any, args []any) any {
	e := editor{meter: m, root: v}
	if err := e.set(args[0], args[1]); err != nil {
		return err
	}
	return publish(e.root)
}

func deletePaths(m *meter, v any, args []any) any {
	paths, _ := args[0].([]any)
	if !m.step(times(m.weigh(args[0]), log2(size(paths)))) {
		return nil
	}
	if object, ok := v.(map[string]any); ok && len(paths) > 0 && !slices.ContainsFunc(paths, isNotMember) {
		if !m.copyObject(object, 0) {
			return nil
		}
		object = maps.Clone(object)
		for _, path := range paths {
			delete(object, path.([]any)[0].(string))
		}
		return object
	}
	// gojq copies each container once, and again for each slice on a path.
	copies := int64(1)
	for _, path := range paths {
		each(path, func(key any) {
			if _, isSlice := key.(map[string]any); isSlice {
				copies++
			}
		})
	}
	if !m.allocate(times(m.weigh(v), copies*elementBytes)) {
		return nil
	}
	return libraryDeletePaths(v, args[0], nil)
}

// isNotMember reports whether path is anything but one key of an object.
func isNotMember(path any) bool {
	keys, _ := path.([]any)
	if len(keys) != 1 {
		return true
	}
	_, ok := keys[0].(string)
	return !ok
}
