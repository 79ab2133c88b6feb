openapi: 3.0.3
info:
  title: epochseal
  version: "1"
  description: |
    The read-only API of `epochseal serve` and `epochseal run --http`. api.md introduces it, and format.md defines the evidence.
    Routes, parameters and members may be added; none will change or go.
  license: {name: Apache-2.0}
servers:
  - url: /api/v1
security:
  - {}
  - token: []

paths:
  /status:
    get:
      operationId: status
      summary: The pipeline, its counts and its health
      description: It is answered from memory, also while the archive or the ledger hangs.
      responses:
        "200": {description: The status, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Error"}

  /stations:
    get:
      operationId: stations
      summary: The stations that have a sealed or an open window
      parameters:
        - {name: search, in: query, schema: {type: string}, description: "Keeps the names that contain it, whatever their case and accents"}
        - name: state
          in: query
          schema: {type: string, enum: [open, sealed, anchored, amended, conflict, corrected]}
          description: Keeps the stations with a window in this state
        - name: sort
          in: query
          schema: {type: string, enum: [open, sealed, anchored, amended, conflict, corrected, windows, records, silence]}
          description: Puts those first that have the most of it. With `silence`, those whose last window is the oldest. By default the order is that of the names' bytes
        - {name: after, in: query, schema: {type: string}, description: "Starts after this name, as `next` gives it. Not with `sort`"}
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of stations
          content:
            application/json:
              schema:
                type: object
                required: [stations, total, skipped]
                properties:
                  stations: {type: array, items: {$ref: "#/components/schemas/Station"}}
                  next: {type: string, description: "The value of `after` for the next page, if there is one and the order is by name"}
                  total: {type: integer, description: How many match}
                  skipped: {type: integer, description: How many of those are on earlier pages}
        default: {$ref: "#/components/responses/Error"}

  /windows:
    get:
      operationId: windows
      summary: The latest revisions of the windows that overlap a range, newest first
      description: A page exceeds `limit` only to keep a window's parts together.
      parameters:
        - $ref: "#/components/parameters/station"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/timezone"
        - {name: state, in: query, schema: {type: string, enum: [sealed, anchored, amended, conflict, corrected]}}
        - {name: before, in: query, schema: {$ref: "#/components/schemas/TypedTime"}, description: "For the next older page, the last `windowStart`"}
        - {name: after, in: query, schema: {$ref: "#/components/schemas/TypedTime"}, description: "For the next newer page, the first `windowStart`"}
        - {name: openOffset, in: query, schema: {type: integer, minimum: 0, default: 0}, description: How many open windows to skip}
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of windows
          content:
            application/json:
              schema:
                type: object
                required: [station, windows, total, skipped, open, openTotal]
                properties:
                  station: {$ref: "#/components/schemas/Station"}
                  windows: {type: array, items: {$ref: "#/components/schemas/Revision"}}
                  total: {type: integer, description: How many sealed windows match}
                  skipped: {type: integer, description: How many of those are on newer pages}
                  open: {type: array, items: {$ref: "#/components/schemas/OpenWindow"}, description: "Up to `limit` open windows in the range, newest first"}
                  openTotal: {type: integer}
                  correctionsProblem: {$ref: "#/components/schemas/CorrectionsProblem"}
        default: {$ref: "#/components/responses/Error"}

  /series:
    get:
      operationId: series
      summary: One aggregated field over time, in steps of whole windows
      parameters:
        - $ref: "#/components/parameters/station"
        - {name: field, in: query, schema: {type: string}, description: "Without it, the steps only count windows"}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/timezone"
        - {name: points, in: query, schema: {type: integer, minimum: 1, maximum: 5000, default: 500}, description: The most steps}
      responses:
        "200":
          description: The series
          content:
            application/json:
              schema:
                type: object
                required: [stepMillis, points]
                properties:
                  from: {$ref: "#/components/schemas/Time"}
                  to: {$ref: "#/components/schemas/Time"}
                  stepMillis: {type: integer}
                  points: {type: array, items: {$ref: "#/components/schemas/Point"}, description: A step without a sealed window is left out}
                  corrections:
                    type: array
                    description: Up to 1,000 corrections that exclude a value of the series, each from the first window in which it does to the last
                    items:
                      type: object
                      required: [entry, time, reason, by, from, to]
                      properties:
                        entry: {type: integer}
                        time: {$ref: "#/components/schemas/Time"}
                        reason: {type: string}
                        by: {type: string}
                        from: {$ref: "#/components/schemas/Time"}
                        to: {$ref: "#/components/schemas/Time"}
                  removals: {$ref: "#/components/schemas/Removals"}
                  correctionsProblem: {$ref: "#/components/schemas/CorrectionsProblem"}
        default: {$ref: "#/components/responses/Error"}

  /period:
    get:
      operationId: period
      summary: The exact figures of one field over a period, as a statement would have them
      description: The period is one of records' times, not of windows. Without a bound, it has that of the station's first or last window.
      parameters:
        - $ref: "#/components/parameters/station"
        - {name: field, in: query, required: true, schema: {type: string}, description: Any field of the records}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/timezone"
      responses:
        "200":
          description: The figures
          content:
            application/json:
              schema:
                type: object
                required: [figures, unfinished]
                properties:
                  from: {$ref: "#/components/schemas/Time"}
                  to: {$ref: "#/components/schemas/Time"}
                  figures: {$ref: "#/components/schemas/Figures"}
                  unfinished: {type: boolean, description: "The period that was asked for has not ended, so `to` is no later than the end of the station's last window"}
                  summaryTime: {type: string, format: date-time, description: "Present if the figures are those of the index, as of this summary"}
        default: {$ref: "#/components/responses/Error"}

  /statement:
    get:
      operationId: statement
      summary: A statement, as `epochseal statement` makes it
      parameters:
        - $ref: "#/components/parameters/station"
        - {name: field, in: query, required: true, schema: {type: string}, description: An indexed field}
        - {name: from, in: query, required: true, schema: {$ref: "#/components/schemas/TypedTime"}, description: On a quarter of an hour}
        - {name: to, in: query, required: true, schema: {$ref: "#/components/schemas/TypedTime"}, description: "On a quarter of an hour, and not in the period"}
        - $ref: "#/components/parameters/timezone"
        - {name: between, in: query, schema: {type: string}, example: "2,8", description: Claims that every value is in this range}
        - {name: maxGap, in: query, schema: {type: string}, example: 15m, description: Claims that no time without a value is longer}
        - {name: allowExcluded, in: query, schema: {type: boolean, default: false}}
        - {name: by, in: query, schema: {type: string, enum: [day, month]}, description: Adds a row for each}
        - {name: withRecords, in: query, schema: {type: boolean, default: false}}
        - {name: policy, in: query, schema: {type: string}, description: The text of a witness policy that the summary must meet}
        - {name: auditors, in: query, schema: {type: string}, description: "The public keys of auditors who must have cosigned it, with white space between them"}
        - {name: head, in: query, schema: {type: string}, description: The text of a kept head that the statement must carry}
      responses:
        "200": {description: The statement's file, content: {application/json: {schema: {$ref: "#/components/schemas/Evidence"}}}}
        "422":
          description: A claim is false
          content:
            application/json:
              schema:
                type: object
                required: [error, reasons, breaches, summaryTime]
                properties:
                  error: {type: string}
                  reasons: {type: array, items: {type: string}}
                  breaches:
                    type: array
                    description: The first five of each kind
                    items:
                      type: object
                      required: [kind, time]
                      properties:
                        kind: {type: string, enum: [out-of-range, gap, excluded]}
                        time: {$ref: "#/components/schemas/Time"}
                        until: {type: string, format: date-time, description: The end of a gap}
                        value: {$ref: "#/components/schemas/Decimal"}
                  summaryTime: {$ref: "#/components/schemas/Time"}
        default: {$ref: "#/components/responses/Error"}

  /export:
    get:
      operationId: export
      summary: The windows that overlap a range, as `epochseal export` writes them
      description: One export runs at a time, for up to ten minutes. If it fails after its start, the connection is aborted.
      parameters:
        - {name: format, in: query, required: true, schema: {type: string, enum: [csv, ndjson, parquet, prov]}}
        - {name: station, in: query, schema: {type: string}, description: By default all}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/timezone"
      responses:
        "200":
          description: The file, as exports.md describes it
          content:
            text/csv: {}
            application/x-ndjson: {}
            application/vnd.apache.parquet: {}
            application/ld+json: {}
        default: {$ref: "#/components/responses/Error"}

  /rejects:
    get:
      operationId: rejects
      summary: Rejected records, the pending ones first, by log and from the newest on
      parameters:
        - {name: log, in: query, schema: {$ref: "#/components/schemas/Log"}}
        - {name: reason, in: query, schema: {type: string}, description: A reject code}
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of rejects
          content:
            application/json:
              schema:
                type: object
                required: [rejects, total, pending]
                properties:
                  rejects: {type: array, items: {$ref: "#/components/schemas/Reject"}}
                  total: {type: integer, description: How many match}
                  pending: {type: integer, description: "How many of those are not sealed yet, which only `run --http` sees"}
                  removed: {type: integer, description: "How many more would match, had a removal not taken them"}
                  problem: {type: string, description: Why some sealed rejects of this page are left out}
        default: {$ref: "#/components/responses/Error"}

  /gaps:
    get:
      operationId: gaps
      summary: The offsets that the operator accepted as lost, by log and from the newest on
      parameters:
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of gaps
          content:
            application/json:
              schema:
                type: object
                required: [gaps, total]
                properties:
                  gaps:
                    type: array
                    items:
                      type: object
                      required: [log, offsetStart, offsetEnd, reason]
                      properties:
                        log: {$ref: "#/components/schemas/Log"}
                        offsetStart: {type: integer}
                        offsetEnd: {type: integer, description: The last that is lost}
                        reason: {type: string}
                  total: {type: integer}
        default: {$ref: "#/components/responses/Error"}

  /window:
    get:
      operationId: window
      summary: The parts and revisions of the window that holds a time
      parameters:
        - $ref: "#/components/parameters/station"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/timezone"
      responses:
        "200":
          description: The window
          content:
            application/json:
              schema:
                type: object
                required: [parts, open]
                properties:
                  parts:
                    type: array
                    items:
                      type: object
                      required: [log, revisions]
                      properties:
                        log: {$ref: "#/components/schemas/Log"}
                        revisions: {type: array, items: {$ref: "#/components/schemas/Revision"}, description: From the oldest on}
                  open: {type: array, items: {$ref: "#/components/schemas/OpenWindow"}}
                  corrected: {$ref: "#/components/schemas/Corrected"}
                  removals: {$ref: "#/components/schemas/Removals"}
                  correctionsProblem: {$ref: "#/components/schemas/CorrectionsProblem"}
        default: {$ref: "#/components/responses/Error"}

  /checkpoint:
    get:
      operationId: checkpoint
      summary: One revision's checkpoint
      parameters:
        - $ref: "#/components/parameters/station"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/log"
        - $ref: "#/components/parameters/revision"
      responses:
        "200":
          description: The checkpoint
          content:
            application/json:
              schema:
                type: object
                required: [checkpoint, origin, index, payloadPath, payloadOffset]
                properties:
                  checkpoint: {$ref: "#/components/schemas/Evidence"}
                  origin: {type: string}
                  index: {type: integer}
                  payloadPath: {type: string}
                  payloadOffset: {type: integer}
                  anchor: {$ref: "#/components/schemas/Anchor"}
        default: {$ref: "#/components/responses/Error"}

  /union:
    get:
      operationId: union
      summary: The content of the union of a window's parts, to which nothing commits
      parameters:
        - $ref: "#/components/parameters/station"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/log"
        - $ref: "#/components/parameters/revision"
      responses:
        "200":
          description: The union
          content:
            application/json:
              schema:
                type: object
                required: [recordCount, conflicts, merkleRoot, aggregates]
                properties:
                  recordCount: {type: integer}
                  conflicts: {type: integer}
                  merkleRoot: {type: string}
                  aggregates: {$ref: "#/components/schemas/Aggregates"}
        default: {$ref: "#/components/responses/Error"}

  /records:
    get:
      operationId: records
      summary: The records of a revision as they are stored, or without `log` those of the union
      parameters:
        - $ref: "#/components/parameters/station"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/log"
        - $ref: "#/components/parameters/revision"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of records, which ends early past 2 MiB
          content:
            application/json:
              schema:
                type: object
                required: [records]
                properties:
                  records: {type: array, items: {type: string}}
                  next: {type: integer, description: "The next page's offset, if there is one"}
                  stored:
                    type: string
                    enum: [moved, altered]
                    description: Absent if the payload is as committed. One that an edit earlier in its pack has `moved` is intact, and one that is `altered` is not
        default: {$ref: "#/components/responses/Error"}

  /conflicts:
    get:
      operationId: conflicts
      summary: The pairs of records of one instant that have different values in a field
      parameters:
        - $ref: "#/components/parameters/station"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/log"
        - $ref: "#/components/parameters/revision"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of pairs, which ends early past 2 MiB
          content:
            application/json:
              schema:
                type: object
                required: [pairs, total]
                properties:
                  pairs:
                    type: array
                    items:
                      type: object
                      required: [time, fields, records, ordered]
                      properties:
                        time: {$ref: "#/components/schemas/Time"}
                        fields: {type: array, items: {type: string}, description: Those in which they differ}
                        records:
                          type: array
                          minItems: 2
                          maxItems: 2
                          items:
                            type: object
                            required: [text, log, revision]
                            properties:
                              text: {type: string}
                              log: {$ref: "#/components/schemas/Log"}
                              revision: {type: integer, description: "The earliest that has it, among the last 32"}
                        ordered: {type: boolean, description: "If true, the second record came later. Otherwise the archive does not tell"}
                  total: {type: integer}
        default: {$ref: "#/components/responses/Error"}

  /excluded:
    get:
      operationId: excluded
      summary: Which records a correction in force names, on the page that `records` gives for the same parameters
      parameters:
        - $ref: "#/components/parameters/station"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/log"
        - $ref: "#/components/parameters/revision"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The excluded records
          content:
            application/json:
              schema:
                type: object
                required: [records, total]
                properties:
                  records:
                    type: array
                    items:
                      type: object
                      required: [index, by]
                      properties:
                        index: {type: integer, description: "Among all records, from 0"}
                        by:
                          type: array
                          items:
                            type: object
                            required: [entry]
                            properties:
                              entry: {type: integer}
                              field: {type: string, description: Absent if the whole record is excluded}
                  total: {type: integer, description: On all pages}
        default: {$ref: "#/components/responses/Error"}

  /payload:
    get:
      operationId: payload
      summary: The stored bytes of a revision, from where they have moved to if they have
      parameters:
        - $ref: "#/components/parameters/station"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/log"
        - $ref: "#/components/parameters/revision"
      responses:
        "200": {description: "The payload, even if it is altered", content: {application/x-ndjson: {}}}
        default: {$ref: "#/components/responses/Error"}

  /proof:
    get:
      operationId: proof
      summary: A receipt without its record. With the payload it is all that a verifier needs
      parameters:
        - $ref: "#/components/parameters/station"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/log"
        - $ref: "#/components/parameters/revision"
        - $ref: "#/components/parameters/attested"
        - $ref: "#/components/parameters/kept"
      responses:
        "200":
          description: The proof
          content:
            application/json:
              schema:
                type: object
                required: [checkpoint, profile, head]
                properties:
                  checkpoint: {$ref: "#/components/schemas/Leaf"}
                  profile: {$ref: "#/components/schemas/Leaf"}
                  head: {type: string}
                  anchor: {$ref: "#/components/schemas/Anchor"}
                  register: {$ref: "#/components/schemas/Evidence"}
                  links: {type: array, items: {type: array, items: {type: string}}}
                  chain: {type: array, items: {$ref: "#/components/schemas/Evidence"}, description: "The steps that show which keys count, in place of `register` and `links`"}
                  damage: {type: string, description: The damage later in the log that the proof has had to go around}
        default: {$ref: "#/components/responses/Error"}

  /receipt:
    get:
      operationId: receipt
      summary: The receipt of one record
      parameters:
        - $ref: "#/components/parameters/station"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/log"
        - $ref: "#/components/parameters/revision"
        - {name: record, in: query, schema: {type: integer, minimum: 0, default: 0}, description: "Its place in the payload, from 0"}
        - $ref: "#/components/parameters/attested"
        - $ref: "#/components/parameters/kept"
      responses:
        "200": {description: The receipt's file, content: {application/json: {schema: {$ref: "#/components/schemas/Evidence"}}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "The server's `--http-token`, if it has one"}

  parameters:
    station: {name: station, in: query, required: true, schema: {type: string}}
    at: {name: at, in: query, required: true, schema: {$ref: "#/components/schemas/TypedTime"}, description: Any time in the window}
    from: {name: from, in: query, schema: {$ref: "#/components/schemas/TypedTime"}}
    to: {name: to, in: query, schema: {$ref: "#/components/schemas/TypedTime"}, description: It is not in the range}
    timezone: {name: timezone, in: query, schema: {type: string, default: UTC}, example: Europe/Berlin, description: The zone of dates and times that carry no offset}
    log: {name: log, in: query, schema: {$ref: "#/components/schemas/Log"}, description: "Chooses a part, if the window has several"}
    revision: {name: revision, in: query, schema: {type: integer, minimum: 0}, description: By default the latest}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}, description: How many to skip}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
    attested: {name: attested, in: query, schema: {type: boolean, default: false}, description: Adds an excerpt of the register}
    kept: {name: kept, in: query, schema: {type: integer, minimum: 1}, description: "With `attested`, the size of a head that the verifier kept"}

  responses:
    Error:
      description: |
        400: a parameter is missing or wrong. 401, 421: the token or the host name is refused. 404: there is no such route, window or revision.
        405: the method is not GET or HEAD. 409: the archive is damaged. 410: the records have expired or were erased.
        503: the archive cannot be read, or has not been read that far; try again.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {type: string, description: A message for people}

  schemas:
    TypedTime:
      type: string
      description: A date, a time as in RFC 3339 whose seconds and offset may be left out, or epoch milliseconds. A number of fewer than 11 digits is refused, except 0
      example: "2024-01-01T06:00Z"
    Time: {type: string, format: date-time, description: In UTC}
    Decimal: {type: string, pattern: '^-?[0-9]+(\.[0-9]+)?$', description: An exact number}
    Log: {type: string, description: A topic and a partition, example: weather/0}
    Evidence: {type: object, description: As format.md defines it}
    CorrectionsProblem: {type: string, description: Why the answer may lack `corrected`}

    Status:
      type: object
      required: [pipeline, loaded, change, stations, windows, records, amended, inConflict, corrected, rejects, gaps, logs, ledger, keys, health, coverage, attesters, indexedFields]
      properties:
        pipeline: {type: string}
        profile: {$ref: "#/components/schemas/Evidence"}
        furtherAggregates: {type: array, items: {type: string}, description: The fields that a mapping aggregates beyond the profile's}
        indexedFields: {type: array, items: {type: string}, description: The fields of which statements can be made}
        loaded: {type: boolean, description: Whether the archive has been read to its end once}
        problem: {type: string, description: Why the archive cannot be listed}
        correctionsProblem: {$ref: "#/components/schemas/CorrectionsProblem"}
        change: {type: string, description: It differs whenever windows or corrections have changed}
        summaryTime: {type: string, format: date-time, description: That of the register's newest entry}
        stations: {type: integer}
        windows: {type: integer, description: "Latest revisions, of which each part counts on its own"}
        records: {type: integer}
        amended: {type: integer}
        inConflict: {type: integer, description: The windows in which records share an instant}
        corrected: {type: integer, description: The windows that a correction in force touches}
        open: {type: integer, description: Absent if this process runs no pipeline}
        rejects: {type: object, additionalProperties: {type: integer}, description: The sealed rejects under each code}
        pendingRejects: {type: integer, description: Absent if this process runs no pipeline}
        gaps: {type: integer}
        logs:
          type: array
          items:
            type: object
            required: [log, entries, anchored, settled]
            properties:
              log: {$ref: "#/components/schemas/Log"}
              entries: {type: integer}
              anchored: {type: integer}
              settled: {type: integer, description: The offset below which the log accounts for every record}
              problem: {type: string}
        ledger:
          type: object
          required: [kind, read]
          properties:
            kind: {type: string, enum: [local, multichain]}
            name: {type: string, description: That of the chain}
            read: {type: boolean}
            notice: {type: string, description: Present if only a local ledger vouches}
            problem: {type: string}
        keys: {type: array, items: {type: string}, description: The public keys that the operator states}
        health: {$ref: "#/components/schemas/Health"}
        coverage:
          type: object
          description: The entries of all logs, and how many of them the ledger and the furthest attester of each kind cover
          required: [entries, anchored, witnessed, timestamped, audited]
          properties:
            entries: {type: integer}
            anchored: {type: integer}
            witnessed: {type: integer}
            timestamped: {type: integer}
            audited: {type: integer}
        attesters:
          type: array
          items:
            type: object
            required: [kind, name, entries]
            properties:
              kind: {type: string, enum: [witness, timestamp, auditor]}
              name: {type: string}
              entries: {type: integer, description: How many its newest attestation covers}
              time: {$ref: "#/components/schemas/Time"}
              problem: {type: string}

    Health:
      type: object
      required: [state, sealing, problems]
      properties:
        state: {type: string, enum: [ok, checking, warning, failed]}
        sealing: {type: boolean, description: Whether a process runs the pipeline in this data folder}
        problems:
          type: array
          description: The failures come first
          items:
            type: object
            required: [kind, severity, what, fix]
            properties:
              kind: {type: string, description: web.md lists them}
              severity: {type: string, enum: [warning, failed]}
              what: {type: string}
              fix: {type: string}
              cause: {type: string, description: The error behind it}

    Station:
      type: object
      required: [station, windows, records, amended, inConflict, unanchored, logs]
      properties:
        station: {type: string}
        windows: {type: integer}
        records: {type: integer}
        amended: {type: integer}
        inConflict: {type: integer}
        unanchored: {type: integer}
        open: {type: integer, description: Only in `stations`}
        corrected: {type: integer, description: Only in `stations`}
        from: {type: string, format: date-time, description: The start of the first sealed window}
        to: {type: string, format: date-time, description: The end of the last}
        logs: {type: array, items: {$ref: "#/components/schemas/Log"}}

    Revision:
      type: object
      required: [log, windowStart, windowEnd, revision, index, recordCount, conflicts, states]
      properties:
        log: {$ref: "#/components/schemas/Log"}
        windowStart: {$ref: "#/components/schemas/Time"}
        windowEnd: {$ref: "#/components/schemas/Time"}
        revision: {type: integer}
        index: {type: integer, description: That of its entry in the log}
        recordCount: {type: integer}
        conflicts: {type: integer, description: The records that share their instant with the one before}
        states: {type: array, items: {type: string, enum: [sealed, anchored, amended, conflict]}}
        removed: {type: integer, description: The register's entry by which its records have expired}
        corrected: {$ref: "#/components/schemas/Corrected"}
        parts: {type: integer, description: "Only in `windows`: how many logs have a part of the window"}
        values: {type: object, additionalProperties: {$ref: "#/components/schemas/Values"}, description: "Only in `windows`: what was sealed, for each field that has a value"}

    OpenWindow:
      type: object
      required: [log, windowStart, windowEnd, revision, records]
      properties:
        log: {$ref: "#/components/schemas/Log"}
        windowStart: {$ref: "#/components/schemas/Time"}
        windowEnd: {$ref: "#/components/schemas/Time"}
        revision: {type: integer, description: The one that it will be}
        records: {type: integer, description: With duplicates}

    Values:
      type: object
      description: Doubles, for charts. The mean of several windows is weighted by their counts
      required: [count, min, mean, max]
      properties: {count: {type: integer}, min: {type: number}, mean: {type: number}, max: {type: number}}

    Point:
      type: object
      required: [start, windows, valued]
      properties:
        start: {$ref: "#/components/schemas/Time"}
        windows: {type: integer}
        valued: {type: integer, description: How many of the windows have a value}
        values: {$ref: "#/components/schemas/Values"}
        corrected:
          type: object
          description: What is left of a step from which a value is excluded
          required: [valued, excluded]
          properties: {valued: {type: integer}, values: {$ref: "#/components/schemas/Values"}, excluded: {type: integer}}

    Aggregates:
      type: object
      description: By field. With a count of 0 the other members are absent
      additionalProperties:
        type: object
        required: [count]
        properties:
          count: {type: integer}
          min: {$ref: "#/components/schemas/Decimal"}
          mean: {$ref: "#/components/schemas/Decimal"}
          max: {$ref: "#/components/schemas/Decimal"}
          sum: {$ref: "#/components/schemas/Decimal"}

    Corrected:
      type: object
      description: What is left after the corrections in force. It is absent unless one names a record
      required: [aggregates, excluded, excludedByField, corrections]
      properties:
        aggregates: {$ref: "#/components/schemas/Aggregates"}
        excluded: {type: integer}
        excludedByField: {type: object, additionalProperties: {type: integer}}
        corrections:
          type: array
          items:
            type: object
            required: [entry, time, reason, by, excluded]
            properties: {entry: {type: integer}, time: {$ref: "#/components/schemas/Time"}, reason: {type: string}, by: {type: string}, excluded: {type: integer}}

    Removals:
      type: array
      description: The removals that have taken windows in the range, each from the first such window to the last
      items:
        type: object
        required: [entry, kind, time, reason, from, to]
        properties:
          entry: {type: integer}
          kind: {type: string, enum: [expiry, erasure]}
          time: {$ref: "#/components/schemas/Time"}
          reason: {type: string}
          from: {$ref: "#/components/schemas/Time"}
          to: {$ref: "#/components/schemas/Time"}

    Figures:
      type: object
      required: [records, count, conflicts, excluded, removed]
      properties:
        records: {type: integer, description: The station's distinct records}
        count: {type: integer, description: Their values that count and are not excluded. The next six members are absent if there is none}
        min: {$ref: "#/components/schemas/Decimal"}
        mean: {$ref: "#/components/schemas/Decimal"}
        max: {$ref: "#/components/schemas/Decimal"}
        sum: {$ref: "#/components/schemas/Decimal"}
        first: {$ref: "#/components/schemas/Time"}
        last: {$ref: "#/components/schemas/Time"}
        longestGapMillis: {type: integer, description: The time before the first value and after the last counts too}
        conflicts: {type: integer, description: The values that share their instant with another}
        excluded: {type: integer}
        removed: {type: integer, description: The 15-minute slots whose records were removed}

    Reject:
      type: object
      required: [log, offset, reason, explanation, pending, length]
      properties:
        log: {$ref: "#/components/schemas/Log"}
        offset: {type: integer}
        reason: {type: string, description: Its code}
        explanation: {type: string, description: The reason in words}
        pending: {type: boolean}
        text: {type: string, description: "The first 4,096 bytes, if the content is UTF-8"}
        base64: {type: string, format: byte, description: "The same for other content. A tombstone has neither"}
        length: {type: integer, description: The bytes of the whole content}

    Leaf:
      type: object
      required: [text, index, path]
      properties: {text: {type: string}, index: {type: integer}, path: {type: array, items: {type: string}}}

    Anchor:
      type: object
      required: [ledger, txId, block, blockTime, headSize]
      properties:
        ledger: {type: string, enum: [local, multichain]}
        txId: {type: string}
        block: {type: integer}
        blockTime: {$ref: "#/components/schemas/Time"}
        headSize: {type: integer}
