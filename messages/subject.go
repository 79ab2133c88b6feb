package messages

import (
	"fmt"
	"net/url"
	"strings"
)

// Kind is the kind of a message on NATS, and the third token of its subject.
type Kind string

// The kinds of message. The first three are an Event, the fourth is a Verdict, and the last is an
// auditor's cosignature as docs/format.md specifies it.
const (
	KindSealed   Kind = "sealed"
	KindAnchored Kind = "anchored"
	KindRejected Kind = "rejected"
	KindVerdict  Kind = "verdict"

	KindCosignature Kind = "cosignature"
)

// noStation is a token that no escaped station can be.
const noStation = "%"

// Stream returns the name of the JetStream stream that holds a pipeline's messages.
func Stream(pipeline string) string { return "epochseal_" + pipeline }

// Subjects returns the filter for all of a pipeline's messages of one kind.
func Subjects(pipeline string, kind Kind) string { return prefix(pipeline, kind) + "*" }

// Subject returns the subject of a pipeline's messages of one kind about one station. The
// station is empty for messages about none, such as rejects.
func Subject(pipeline string, kind Kind, station string) string {
	if station == "" {
		return prefix(pipeline, kind) + noStation
	}
	subject := []byte(prefix(pipeline, kind))
	for _, b := range []byte(station) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '-' || b == '_' {
			subject = append(subject, b)
		} else {
			subject = fmt.Appendf(subject, "%%%02X", b)
		}
	}
	return string(subject)
}

// ParseSubject is the inverse of Subject.
func ParseSubject(subject string) (pipeline string, kind Kind, station string, err error) {
	if tokens := strings.Split(subject, "."); len(tokens) == 4 {
		pipeline, kind = tokens[1], Kind(tokens[2])
		station, _ = url.PathUnescape(tokens[3]) // What fails here is noStation, or fails below.
		if Subject(pipeline, kind, station) == subject {
			return pipeline, kind, station, nil
		}
	}
	return "", "", "", fmt.Errorf("%.80q is not of the form epochseal.<pipeline>.<kind>.<station>", subject)
}

func prefix(pipeline string, kind Kind) string {
	return "epochseal." + pipeline + "." + string(kind) + "."
}
