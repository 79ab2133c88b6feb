package multichain_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/ledger"
	"github.com/epochseal/epochseal/internal/ledger/multichain"
	"github.com/epochseal/epochseal/internal/test/expect"
	"github.com/epochseal/epochseal/internal/test/ledgertest"
	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/messages"
	"github.com/epochseal/epochseal/testkit"
)

const secret = "hunter2"

var oneItem = []ledger.Item{{Keys: []string{"k"}, Text: "x"}}

func newChain() *testkit.MultiChain {
	return testkit.NewMultiChain(testkit.MultiChainOptions{BlockTime: time.Hour})
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func wantError(t *testing.T, err error, class fault.Class, phrase string) {
	t.Helper()
	if fault.ClassOf(err) != class || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v (class %d), want %q (class %d) and no password", err, fault.ClassOf(err), phrase, class)
	}
}

// answering returns a client whose node answers each method with a recorded exchange.
func answering(t *testing.T, numbers map[string]string) *multichain.Client {
	return testenv.Must(multichain.New(multichain.Config{URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Method string `json:"method"`
		}
		if err := json.UnmarshalRead(r.Body, &request); err != nil {
			t.Error(err)
		}
		e := recorded(t, numbers[request.Method])
		w.WriteHeader(e.HTTPStatus)
		fmt.Fprint(w, body(e.Response))
	}))}))
}

func rawCall(t *testing.T, chain *testkit.MultiChain, method, params string) {
	t.Helper()
	reply := httptest.NewRecorder()
	chain.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(fmt.Sprintf(`{"method":%q,"params":%s}`, method, params))))
	if reply.Code != http.StatusOK {
		t.Fatal(reply.Body)
	}
}

func TestClientReadsARealNodesAnswers(t *testing.T) {
	client := answering(t, map[string]string{"getblockchainparams": "003", "liststreams": "053", "liststreamitems": "038", "liststreamtxitems": "027", "publishmulti": "025"})
	identity := testenv.Must(client.Identity(t.Context()))
	txID := testenv.Must(client.Publish(t.Context(), oneItem))
	got := []any{identity, client.Limits(), ledgertest.Read(t, client, "")[1], len(testenv.Must(client.Transaction(t.Context(), txID)))}
	want := []any{
		ledger.Identity{Kind: ledger.MultiChain, ID: "00cfa1e69341c79e3fcdd827af02aa5387ca31309ed3d4f873ad48419dcdbcb3", Name: "anchors"},
		ledger.Limits{Items: 32, Bytes: 1 << 20, BlockTime: 2 * time.Second},
		ledger.Filed{
			Item: ledger.Item{Keys: []string{"cp:2"}, Text: `{"station":"10384","mean":16.666666666666668}`},
			TxID: "fd3015b71457fc39576e044f5611d1ea5e5d1336bb27447ece54697e2b2226b0", Publisher: "13fikBNorQeLcaAZKeqy5bBo2H2AV6Lpv6rm1N",
			Confirmations: 1, Block: 3, BlockTime: 1798177085,
		},
		3,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestClientExplainsARealNodesRefusals(t *testing.T) {
	for number, want := range map[string]struct {
		phrase    string
		permanent bool
	}{
		"129": {"lacks the send permission", true}, "912": {"grant ADDRESS epochseal.write", true}, "156": {"wallet is locked", true},
		"147": {"refused the credentials", true}, "150": {"still starting", false}, "901": {"overloaded", false},
	} {
		_, err := answering(t, map[string]string{"publishmulti": number}).Publish(t.Context(), oneItem)
		if err == nil || !strings.Contains(err.Error(), want.phrase) || fault.Permanent(err) != want.permanent || errors.Is(err, ledger.ErrBusy) != (number == "901") {
			t.Errorf("%s: %v", number, err)
		}
	}
}

func TestPrepareSaysThatItMayNotCreateTheStream(t *testing.T) {
	chain := newChain()
	chain.SetFault(testkit.NodeMayNotCreate)
	client := ledgertest.Client(t, chain)
	wantError(t, client.Prepare(t.Context()), fault.Unfinished, "lacks the create permission")
	if items := ledgertest.Read(t, client, "k"); testenv.Must(client.Identity(t.Context())).ID == "" || len(items) > 0 {
		t.Error("a chain without the stream is not an empty ledger")
	}
}

func TestANodeThatIsNotSubscribedNeverPassesForEmpty(t *testing.T) {
	chain := newChain()
	client := ledgertest.Prepared(t, chain)
	txID := ledgertest.Publish(t, client, oneItem...)
	rawCall(t, chain, "unsubscribe", `["epochseal"]`)
	_, identityErr := client.Identity(t.Context())
	_, txErr := client.Transaction(t.Context(), txID)
	var listErr error
	for _, err := range client.Items(t.Context(), "k") {
		listErr = err
	}
	for _, err := range []error{identityErr, txErr, listErr} {
		wantError(t, err, fault.Unfinished, "subscribe epochseal")
	}
	if err := client.Prepare(t.Context()); err != nil || len(ledgertest.Read(t, client, "k")) != 1 {
		t.Errorf("Prepare did not subscribe again: %v", err)
	}
}

func TestStrangersDataOfOtherKindsHasNoText(t *testing.T) {
	chain := newChain()
	client := ledgertest.Prepared(t, chain)
	for _, data := range []string{`"00ff"`, `""`, `{"json":{"text":"x","text":"y"}}`, `{"json":"` + strings.Repeat("x", 20000) + `"}`} {
		rawCall(t, chain, "publish", `["epochseal","k",`+data+`]`)
	}
	items := ledgertest.Read(t, client, "k")
	if len(items) != 4 || items[0].Text+items[1].Text+items[2].Text+items[3].Text != "" {
		t.Errorf("%+v", items)
	}
}

func TestNewestSkipsNothingWhileItemsArrive(t *testing.T) {
	client := ledgertest.Prepared(t, newChain())
	for i := range 100 {
		ledgertest.Publish(t, client, ledger.Item{Keys: []string{"k"}, Text: fmt.Sprint(i)})
	}
	next := 99
	for item, err := range client.Newest(t.Context(), "k") {
		if text := testenv.Must(item, err).Text; text != "x" {
			if text != fmt.Sprint(next) {
				t.Fatalf("got %s, want %d", text, next)
			}
			next--
			ledgertest.Publish(t, client, oneItem[0], oneItem[0], oneItem[0], oneItem[0], oneItem[0])
		}
	}
	if next != -1 {
		t.Fatalf("ended before %d", next)
	}
}

func TestCredentials(t *testing.T) {
	url := serve(t, testkit.NewMultiChain(testkit.MultiChainOptions{User: "rpc", Password: secret}))
	with := func(userinfo string) string { return strings.Replace(url, "//", "//"+userinfo+"@", 1) }
	conf := func(text string) string {
		path := filepath.Join(t.TempDir(), "multichain.conf")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	good := conf("# made by multichain-util\r\nrpcuser=rpc\r\nrpcpassword = " + secret + "\r\n")
	for name, c := range map[string]struct {
		multichain.Config
		want string
	}{
		"URL":                  {multichain.Config{URL: with("rpc:" + secret), Password: "loses"}, ""},
		"settings":             {multichain.Config{URL: url, User: "rpc", Password: secret}, ""},
		"user in URL":          {multichain.Config{URL: with("rpc"), Password: secret}, ""},
		"conf":                 {multichain.Config{URL: url, ConfFile: good}, ""},
		"none":                 {multichain.Config{URL: url}, "refused the credentials"},
		"wrong":                {multichain.Config{URL: with("other:" + secret)}, "refused the credentials"},
		"conf without user":    {multichain.Config{URL: url, ConfFile: conf("rpcpassword=" + secret)}, "lacks rpcuser"},
		"no such conf":         {multichain.Config{URL: url, ConfFile: good + "x"}, "--ledger-conf"},
		"unescaped password":   {multichain.Config{URL: with("rpc:12/" + secret)}, "percent-encode"},
		"unparsable password":  {multichain.Config{URL: with("rpc:%" + secret)}, "percent-encode"},
		"password after a #":   {multichain.Config{URL: with("rpc:12#" + secret)}, "percent-encode"},
		"URL without a scheme": {multichain.Config{URL: strings.TrimPrefix(with("rpc:"+secret), "http://")}, "RPC URL"},
	} {
		t.Run(name, func(t *testing.T) {
			client, err := multichain.New(c.Config)
			if err == nil {
				_, err = client.Identity(t.Context())
			}
			if c.want != "" {
				wantError(t, err, fault.Usage, c.want)
			} else if err != nil || strings.Contains(fmt.Sprintf("%v %+v", client, client), secret) {
				t.Error(err, client)
			}
		})
	}
}

func TestAServerThatIsNoNode(t *testing.T) {
	elsewhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	saying := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	}
	for _, c := range []struct {
		handler http.Handler
		want    string
	}{
		{saying("<html>"), "not JSON-RPC"},
		{saying("{}"), "not JSON-RPC"},
		{saying(`{"result":null}`), "no result"},
		{saying(`{"result":{}}`), "no genesis hash"},
		{saying(`{"error":{"code":1,"message":"\u001b[2J"}}`), `"\x1b[2J"`},
		{http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect), "HTTP 307"},
		{http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "getblockchainparams"},
	} {
		url := strings.Replace(serve(t, c.handler), "//", "//rpc:"+secret+"@", 1)
		_, err := testenv.Must(multichain.New(multichain.Config{URL: url})).Identity(t.Context())
		wantError(t, err, fault.Unfinished, c.want)
	}
}

// bloated is a node whose first page of items is too large to read.
type bloated struct {
	*testkit.MultiChain
	pages int
}

func (b *bloated) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := b.MultiChain.RoundTrip(r)
	if b.pages++; b.pages == 1 {
		response.Body = io.NopCloser(bytes.NewReader(make([]byte, 65<<20)))
	}
	return response, err
}

func TestAPageThatIsTooLargeIsReadInParts(t *testing.T) {
	node := &bloated{MultiChain: newChain()}
	ledgertest.Publish(t, ledgertest.Prepared(t, node.MultiChain), slices.Repeat(oneItem, 20)...)
	client := testenv.Must(multichain.New(multichain.Config{URL: "http://127.0.0.1", Transport: node}))
	for _, items := range []iter.Seq2[ledger.Filed, error]{client.Items(t.Context(), "k"), client.Newest(t.Context(), "k")} {
		read := 0
		node.pages = 0
		for item, err := range items {
			read += len(testenv.Must(item, err).Text)
		}
		if read != 20 {
			t.Errorf("read %d items", read)
		}
	}
}

func TestJunkThatIsNotJSONHidesNoItem(t *testing.T) {
	chain := newChain()
	simulated := ledgertest.Prepared(t, chain)
	for _, data := range []string{`{"text":"before"}`, `{"json":{"}\"":[1e999,{"data":{"json":-2e400}}]}}`, `{"text":"after"}`} {
		rawCall(t, chain, "publish", `["epochseal","k",`+data+`]`)
	}
	for _, client := range []*multichain.Client{answering(t, map[string]string{"liststreamkeyitems": "907"}), simulated} {
		var texts []string
		for _, item := range ledgertest.Read(t, client, "k") {
			texts = append(texts, item.Text)
		}
		expect.Equal(t, "texts", texts, []string{"before", "", "after"})
	}
}

func TestAPageThatIsCutShortIsNeverTakenForJunk(t *testing.T) {
	page := body(recorded(t, "907").Response)
	for _, length := range []int{strings.Index(page, "infe") + 2, strings.Index(page, "after"), strings.LastIndex(page, "]") + 1} {
		url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page[:length]) }))
		_, err := ledger.FindOne(t.Context(), testenv.Must(multichain.New(multichain.Config{URL: url})), oneItem[0])
		wantError(t, err, fault.Unfinished, "not JSON-RPC")
	}
}

func TestTipSaysWhetherTheNodeMayBeBehind(t *testing.T) {
	for miners, lag := range map[string]string{"061": "", "904": "the node has no peers, and other nodes may have made blocks"} {
		client := answering(t, map[string]string{"getinfo": "909", "getblockchaininfo": "910", "getlastblockinfo": "911", "liststreams": "053", "listminers": miners})
		want := ledger.Tip{Tip: messages.Tip{Height: 4, Time: time.Unix(1798216886, 0), Peers: new(int64(0))}, Lag: lag, Items: 12}
		expect.Equal(t, "tip", testenv.Must(client.Tip(t.Context())), want)
	}
}
