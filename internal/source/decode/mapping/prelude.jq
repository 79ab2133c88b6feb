# The functions of jq that are written in jq, for those of gojq would run out of the meter's sight.
# They are rewritten like a program, and may also call the builtins that begin with an underscore.

# Operators.
def _assign(paths; $value):
  _edit as $editor | reduce path(paths) as $path (null; $value | _set($editor; $path)) | _finish($editor);
def _modify(paths; update):
  _edit as $editor
  | reduce path(paths) as $path (null; first((_get($editor; $path) | update | _set($editor; $path)), _drop($editor; $path)))
  | _finish($editor);
def _remainder(left; right): _modulo(left | _whole; right | _whole);

# Streams.
def range($upto): _range(0; $upto; 1);
def range($from; $upto): _range($from; $upto; 1);
def range($from; $upto; $by): _range($from; $upto; $by);
def _count: if . < 0 then error("a count or position cannot be negative") end;
def limit($n; stream):
  select(($n | _count) > 0)
  | label $enough | foreach stream as $value (0; . + 1; $value, (select(. >= $n) | break $enough));
def skip($n; stream): ($n | _count) as $n | foreach stream as $value (0; . + 1; select(. > $n) | $value);
def nth($n; stream): first(skip($n; stream));
def any(stream; condition): first((stream | select(condition) | true), false);
def all(stream; condition): any(stream; condition | not) | not;
def add(stream): [stream] | add;
def IN(candidates): . as $value | any(candidates; . == $value);
def IN(stream; candidates): any(stream == candidates; .);
def INDEX(stream; key): [stream | {(key | tostring): .}] | add // {};

# Single values.
def values: select(type != "null");
def nulls: select(type == "null");
def finites: select(isfinite);
def normals: select(isnormal);
def abs: if . < 0 then -. end;
def in(container): . as $key | container | has($key);

# Arrays and objects.
def map(f): [.[] | f];
def map_values(f): .[] |= f;
def first: .[0];
def last: .[-1];
def nth($n): .[$n];
def any(condition): any(.[]; condition);
def all(condition): all(.[]; condition);
def any: any(.);
def all: all(.);
def INDEX(key): INDEX(.[]; key);
def sort_by(key): _sort_by([.[] | [key]]);
def group_by(key): _group_by([.[] | [key]]);
def unique_by(key): _unique_by([.[] | [key]]);
def min_by(key): _min_by([.[] | [key]]);
def max_by(key): _max_by([.[] | [key]]);
def keys_unsorted: keys;
def to_entries: . as $container | [keys[] | {key: ., value: $container[.]}];
def from_entries: [.[] | {(.key // .Key // .name // .Name): .[if has("value") then "value" else "Value" end]}] | add // {};
def with_entries(f): [to_entries[] | f] | from_entries;

# Paths.
def recurse: recurse(iterables | .[]);
def walk(f): def visit: if type == "object" then .[] |= visit elif type == "array" then [.[] | visit] end | f; visit;
def paths(condition): path(recurse | select(condition)) | select(length > 0);
def paths: paths(true);
def del(paths): delpaths([path(paths)]);
def pick(paths): . as $whole | reduce path(paths) as $path (null; setpath($path; $whole | getpath($path)));

# Times, in UTC.
def todate: strftime("%Y-%m-%dT%H:%M:%SZ");
def fromdate: strptime("%Y-%m-%dT%H:%M:%S%z") | mktime;
def todateiso8601: todate;
def fromdateiso8601: fromdate;
