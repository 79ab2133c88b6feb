#!/usr/bin/env bash
# Usage: freeze.sh BINARY FOLDER
#
# Has a released binary seal generated records, and keeps what it stored and printed in the new
# FOLDER. README.md describes the result. Needs python3 to write the ZIP file.
set -euo pipefail
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
mkdir "$2"
cd "$2"
trap 'jobs -p | xargs -r kill; wait; rm -rf data' EXIT

epochseal() { "$binary" --dir data "$@"; }

# reading prints a generated record, given a station, a time of day and a temperature.
reading() { printf '{"time":"2024-01-01T%s:00Z","station":"%s","temperature":%s}\n' "$2" "$1" "$3"; }

# record prints a command line and the command's standard output.
record() {
  echo "\$ epochseal $*"
  epochseal "$@"
}

await_status() {
  for _ in $(seq 100); do
    if [[ $(epochseal status 2>&1) == *"$1"* ]]; then return; fi
    sleep 0.2
  done
  echo "the status never said: $1" >&2
  return 1
}

mkdir sources
cat >sources/first.csv <<END
station;time;temperature
garden;2024-01-01 01:10;1,5
garden;2024-01-01 01:40;-999
garden;2024-01-01 03:20;2,25
St. Anna;2024-01-01 01:15;-3
garden;never;4
END
{ reading garden 00:50 1.75; reading garden 00:50 1.8; reading roof 00:05 0.5; } | gzip -n >sources/late.ndjson.gz
{ reading north 00:10 5; reading south 00:20 9.5; echo junk; reading north 02:30 6; reading south 02:40 10; } >sources/topic-1.ndjson
reading north 00:30 5.5 >sources/topic-2.ndjson
{ reading north 04:30 7; reading north 06:30 7.5; reading south 04:40 11; reading south 00:25 9; echo '[]'; } >sources/topic-3.ndjson
{ reading north 07:10 8; reading north 02:45 6.5; reading south 08:30 12; } >sources/topic-4.ndjson
{ reading garden 00:55 2; reading cellar 00:00 8; } >sources/more.ndjson

# The first key signs an import with a reject, and the first windows of a topic.
epochseal seal sources/first.csv --timezone +01:00 --aggregate temperature --missing=-999
epochseal produce sources/topic-1.ndjson
epochseal run --until-end --instance sealer
cp data/keys/signer.pub old.pub

# The second key signs amendments in both kinds of log.
rm data/keys/signer.key data/keys/signer.pub
epochseal keygen
cp data/keys/signer.pub new.pub
epochseal seal sources/late.ndjson.gz --replace-key
epochseal produce sources/topic-2.ndjson
epochseal run --until-end --instance sealer

# SIGTERM leaves two new windows and an amendment open, in snapshots.
epochseal produce sources/topic-3.ndjson
"$binary" --dir data run --instance sealer --idle 24h --kafka-listen 127.0.0.1:0 --nats-listen 127.0.0.1:0 &
await_status "Read 5 records and sealed 1 window"
await_status "every entry is under a confirmed head"
kill -TERM $!
wait $!

epochseal prove --station garden --at 2024-01-01T00:50Z >receipt.json
epochseal export --format bundle --output windows.bundle
python3 -m zipfile --create data.zip data

keys=(--key old.pub --key new.pub)
{
  record verify "${keys[@]}" --require-anchored
  record verify "${keys[@]}" --json
  record verify "${keys[@]}" --source sources/first.csv sources/late.ndjson.gz
  record verify "${keys[@]}" windows.bundle
  record verify "${keys[@]}" windows.bundle --ledger data/ledger --require-anchored --json
  record verify-receipt receipt.json "${keys[@]}"
  record verify-receipt receipt.json "${keys[@]}" --ledger data/ledger --require-anchored --json
  record replay sources/first.csv sources/late.ndjson.gz
  record windows
  record windows --all --json
  record cat --station garden --at 2024-01-01T00:00Z
  record cat --station garden --at 2024-01-01T00:00Z --revision 0
  record cat --rejects
  record export --format csv
  record export --format prov --station north
} >reading.txt

{
  record seal sources/first.csv --timezone +01:00
  record seal sources/more.ndjson
  record produce sources/topic-4.ndjson
  record run --until-end --instance sealer
  record cat --station garden --at 2024-01-01T00:00Z
  record cat --station south --at 2024-01-01T00:00Z
  record cat --station north --at 2024-01-01T02:00Z
  record cat --station north --at 2024-01-01T06:00Z
  record cat --station south --at 2024-01-01T04:00Z
  record cat --rejects
  record verify "${keys[@]}" --require-anchored --source sources/first.csv sources/late.ndjson.gz sources/more.ndjson
  record verify-receipt receipt.json "${keys[@]}" --ledger data/ledger --require-anchored
} >extending.txt
