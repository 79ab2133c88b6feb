# The members of an object, one at a time. {"a": {"b": 1}} gives {"a_b": 1}.
def members($prefix):
  keys[] as $name | .[$name]
  | if type == "object" then members($prefix + $name + "_") else {($prefix + $name): .} end;

# One record out of objects that have one member each. No value may replace another.
def record(fields):
  [fields] as $fields | ($fields | add) as $record
  | if ($record | length) == ($fields | length) then $record
    else
      first($fields[] | keys[0] as $name | select(.[$name] != $record[$name])
        | error("the message has two values for \($name) at one instant; a program of your own can keep them apart"))
      // $record
    end;
