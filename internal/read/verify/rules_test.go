package verify_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/format"
	"github.com/epochseal/epochseal/internal/format/finding"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func commitment(payload string) format.Payload {
	return format.Payload{Bytes: int64(len(payload)), SHA256: sha256.Sum256([]byte(payload))}
}

func TestWhatIsUnknownIsNotFine(t *testing.T) {
	site, log := stream(t, 1)
	payload := commitment("future\n")
	log.Add(testenv.Must(format.ParseEntry(fmt.Appendf(nil, `{"kind":"future","payloadBytes":%d,"payloadSha256":"%x"}`, payload.Bytes, payload.SHA256[:]))), []byte("future\n"))
	log.Seal(reading("a", 0, "1")).Commit().Anchor()
	check(t, options(site), fault.Unfinished, "not-checked")
	edit(t, site.Path(log.Last().Pack), replace("future", "futurE"))
	check(t, options(site), fault.Evidence, "not-checked", "altered")

	site, log = stream(t, 25)
	edit(t, site.Path(log.ID.SegmentName(2)), carefully(replace(`"version":1`, `"version":3`)))
	check(t, options(site), fault.Unfinished, "not-checked")

	site = archives.New(t)
	log = site.Log(0)
	log.Pending[0] = format.Entry{Raw: []byte(`{"kind":"profile","version":3}`)}
	log.Seal(reading("a", 0, "1")).Commit().Anchor()
	check(t, options(site), fault.Unfinished, "not-checked")
}

func TestSegmentsThatDoNotContinueEachOther(t *testing.T) {
	site, log := stream(t, 5)
	log.Last().Tree.Frontier[0][0]++
	log.Seal(reading("a", 0, "1")).Commit()
	o := options(site)
	o.Ledger = nil
	check(t, o, fault.Evidence, "forked")

	// Numbers are not signed, so a hole can be papered over.
	site, log = stream(t, 15)
	last := site.Path(log.ID.SegmentName(2))
	edit(t, last, carefully(replace(`"segment":2`, `"segment":1`)))
	edit(t, site.Path(log.ID.SegmentName(1)), func(string) string { return read(last) })
	remove(t, last)
	check(t, options(site), fault.Evidence, each(finding.Missing, 5, 10)...)
}
