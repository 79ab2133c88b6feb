package kafka

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// labelMark stands between the balancer's own user data and a member's label. No topic's name has a space.
const labelMark = "epochseal label v1 "

// labeling is a balancer that adds a label to the user data with which its member joins. Members that know
// no labels ignore what follows the balancer's own data. The client id cannot serve, since a broker keeps
// the old one when a static member comes back.
type labeling struct {
	kgo.GroupBalancer
	label string
}

func (l labeling) JoinGroupMetadata(topics []string, owned map[string][]int32, generation int32) []byte {
	plain, metadata := l.GroupBalancer.JoinGroupMetadata(topics, owned, generation), kmsg.NewConsumerMemberMetadata()
	if l.label == "" || metadata.ReadFrom(plain) != nil {
		return plain
	}
	metadata.UserData = append(bytes.Clone(metadata.UserData), labelMark+l.label...)
	return metadata.AppendTo(nil)
}

func labelIn(userData []byte) string {
	_, label, _ := bytes.Cut(userData, []byte(labelMark))
	return string(label)
}
