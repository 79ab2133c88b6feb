# A whole number of 10^-$digits seconds since 1970 as a date and time, exactly, with no zone.
def instant($digits):
  if type != "number" or (tostring | test("[.eE]")) then error("the time \(.) is not a whole number") end
  | ("1" + "0" * $digits | tonumber) as $second
  | ((. % $second + $second) % $second) as $fraction
  | ((. - $fraction) / $second | strftime("%Y-%m-%dT%H:%M:%S"))
    + if $fraction == 0 then "" else "." + ($second + $fraction | tostring)[1:] end;
