package ledger_test

import (
	"testing"

	signednote "golang.org/x/mod/sumdb/note"

	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/test/archives"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/testenv"
)

func TestARegistersHeadLooksLikeAPartitionsToThoseWhoKnowNoRegister(t *testing.T) {
	site := archives.New(t)
	log := site.Log(0).Seal(archives.Reading("a", 0, "1")).Commit()
	summary := site.Register().Start(nil).Summarize(archives.States(log)).Last()
	item := ledger.RegisterItem(log.Last().Head, &summary.Tip)
	testenv.Golden(t, "testdata/register-head.txt", []byte(item.Text))

	opened, err := signednote.Open([]byte(item.Text), signednote.VerifierList(testenv.Must(signednote.NewVerifier(site.Signer.Public))))
	expect.NoError(t, err)
	expect.Equal(t, "the signed text", opened.Text, log.Last().Head.Text())
	expect.Equal(t, "the keys", item.Keys, ledger.HeadItem(log.Last().Head).Keys)
}
