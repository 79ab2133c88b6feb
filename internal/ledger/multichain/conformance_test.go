package multichain_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/epochseal/epochseal/internal/test/testenv"
	"github.com/epochseal/epochseal/testkit"
)

// exchange is a call recorded on MultiChain 2.3.3 Community. Those numbered below 900 are
// steps of one scenario on a fresh chain.
type exchange struct {
	Request    any `json:"request"`
	HTTPStatus int `json:"httpStatus"`
	Response   any `json:"response"`
}

func decode(t *testing.T, data []byte, v any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(v); err != nil {
		t.Fatalf("%v in %.200s", err, data)
	}
}

func recorded(t *testing.T, number string) (e exchange) {
	t.Helper()
	decode(t, testenv.Must(os.ReadFile(testenv.Must(filepath.Glob("testdata/exchanges/" + number + "-*.json"))[0])), &e)
	return e
}

// body returns a recorded body, which is held as a string if it is not JSON.
func body(v any) string {
	if text, ok := v.(string); ok {
		return text
	}
	return string(testenv.Must(json.Marshal(v)))
}

// conditions sets up what the real node was in when it gave these answers.
var conditions = map[string]testkit.MultiChainFault{
	"129": testkit.NodeMayNotSend, "912": testkit.NodeMayNotWrite, "150": testkit.NodeStarting,
	"156": testkit.NodeWalletLocked, "157": testkit.NodeWalletLocked, "901": testkit.NodeBusy,
}

func TestSimulatorAnswersAsARealNodeDid(t *testing.T) {
	clock := clockwork.NewFakeClock()
	options := testkit.MultiChainOptions{BlockTime: 2 * time.Second, User: "rpc", Password: "secret", Clock: clock}
	r := replay{t, testkit.NewMultiChain(options), map[string]string{}}
	r.chain.Mine() // The recording starts at height 2.
	files := testenv.Must(filepath.Glob("testdata/exchanges/*.json"))
	if len(files) < 80 {
		t.Fatalf("only %d exchanges", len(files))
	}
	for _, file := range files {
		number := filepath.Base(file)[:3]
		if number == "902" {
			options.Miners, options.Diversity = 3, 0.75
			r.chain, r.names = testkit.NewMultiChain(options), map[string]string{}
			r.send(`{"method":"create","params":["stream","s",false]}`, "secret")
			r.send(`{"method":"subscribe","params":["s"]}`, "secret")
			r.chain.SetMiners(2)
		}
		if number == "906" {
			r.chain, r.names = testkit.NewMultiChain(testkit.MultiChainOptions{User: "rpc", Password: "secret", Clock: clock}), map[string]string{}
			r.send(`{"method":"create","params":["stream","s",false]}`, "secret")
			for range 3 {
				r.chain.Mine()
			}
		}
		if number == "907" {
			continue // TestJunkThatIsNotJSONHidesNoItem reads this reply, and the simulator's.
		}
		if number == "904" {
			continue // The simulated node is always the first of its miners.
		}
		if number == "903" {
			clock.Advance(48 * time.Second)
		}
		r.chain.SetFault(conditions[number])
		r.step(number, recorded(t, number))
	}
}

type replay struct {
	t     *testing.T
	chain *testkit.MultiChain
	// names maps the real node's ids, hashes and addresses to the simulator's.
	names map[string]string
}

var (
	abbreviation = regexp.MustCompile(`\\u003c\\u003cx\*(\d+)\\u003e\\u003e`)
	generated    = regexp.MustCompile(`^([0-9a-f]{64}|1\w{30,40})$`)
)

func (r replay) send(request, password string) *httptest.ResponseRecorder {
	call, reply := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(request)), httptest.NewRecorder()
	if password != "" {
		call.SetBasicAuth("rpc", password)
	}
	r.chain.ServeHTTP(reply, call)
	return reply
}

func (r replay) step(number string, e exchange) {
	request, _ := e.Request.(map[string]any)
	method, _ := request["method"].(string)
	switch method {
	case "resume":
		r.chain.Mine()
		return
	case "pause":
		return
	case "publishfrom", "publishmultifrom": // The simulated wallet has one address.
		request["method"], request["params"] = strings.TrimSuffix(method, "from"), request["params"].([]any)[1:]
	case "getstreamitem": // Its answer is the one item that liststreamtxitems gives.
		response := e.Response.(map[string]any)
		request["method"], response["result"] = "liststreamtxitems", []any{response["result"]}
	}
	text := body(e.Request)
	for theirs, ours := range r.names {
		text = strings.ReplaceAll(text, theirs, ours)
	}
	if m := abbreviation.FindStringSubmatch(text); m != nil {
		text = strings.Replace(text, m[0], strings.Repeat("x", testenv.Must(strconv.Atoi(m[1]))), 1)
	}
	password, wrong := map[string]string{"147": "wrong", "148": ""}[number]
	if !wrong {
		password = "secret"
	}
	reply := r.send(text, password)
	var got any = reply.Body.String()
	if _, plain := e.Response.(string); !plain {
		decode(r.t, reply.Body.Bytes(), &got)
	}
	if reply.Code != e.HTTPStatus {
		r.t.Errorf("%s: status %d, want %d", number, reply.Code, e.HTTPStatus)
	}
	// Of these the simulator gives only the members that matter.
	r.compare(number, got, e.Response, slices.Contains([]string{"getblockchainparams", "liststreams", "getinfo", "getblockchaininfo", "getlastblockinfo", "listminers"}, method))
}

func (r replay) compare(path string, got, want any, subset bool) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok && (len(got) == len(want) || subset && len(got) > 0) {
			for name, value := range got {
				member, known := want[name]
				isTime := strings.Contains(name, "time") && name != "target-block-time"
				if !known {
					r.t.Errorf("%s: a real node has no member %s", path, name)
				} else if !isTime {
					r.compare(path+"."+name, value, member, subset)
				}
			}
			return
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range got {
				r.compare(fmt.Sprint(path, ".", i), got[i], want[i], subset)
			}
			return
		}
	case string:
		if got, ok := got.(string); ok && r.names[want] == "" && generated.MatchString(want) && generated.MatchString(got) {
			r.names[want] = got
		}
		if got == want || r.names[want] != "" && got == r.names[want] {
			return
		}
	default:
		if got == want {
			return
		}
	}
	r.t.Errorf("%s: got %.300s, want %.300s", path, body(got), body(want))
}
