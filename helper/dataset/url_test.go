package dataset_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/statamcp/statamcp/audit"
	"github.com/statamcp/statamcp/helper/dataset"
	"github.com/statamcp/statamcp/helper/dataset/fetch"
)

// site is a loopback server with a fetcher that can reach nothing else: its
// resolver is a table, and its dialer ignores the address that it is given.
type site struct {
	fetcher   fetch.Fetcher
	addresses map[string]string // any other name has an address reserved for documentation

	mutex   sync.Mutex
	dialled []string
}

func newSite(t *testing.T) *site {
	t.Helper()
	temp := t.TempDir()
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, temp)
	}
	server := httptest.NewTLSServer(http.HandlerFunc(serveData))
	t.Cleanup(func() {
		server.Close()
		if left, _ := os.ReadDir(temp); len(left) > 0 {
			t.Errorf("a download was left behind: %v", left)
		}
	})
	s := &site{addresses: map[string]string{}}
	s.fetcher = fetch.Fetcher{
		Domains: []string{"Example.com"},
		TLS:     server.Client().Transport.(*http.Transport).TLSClientConfig,
		Resolve: func(_ context.Context, host string) (found []netip.Addr, _ error) {
			for address := range strings.FieldsSeq("203.0.113.7 " + s.addresses[host]) {
				found = append(found, netip.MustParseAddr(address))
			}
			return found, nil
		},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.dialled = append(s.dialled, address)
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
	}
	return s
}

func serveData(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/pay.csv":
		if r.Referer() == "" {
			_, _ = io.WriteString(w, clean)
		}
	case "/moved.csv":
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
	case "/loop.csv":
		http.Redirect(w, r, "/loop.csv", http.StatusFound)
	case "/cut.csv":
		w.Header().Set("Content-Length", "900")
		_, _ = io.WriteString(w, clean)
	case "/unsized.csv":
		_, _ = io.WriteString(w, strings.Repeat(clean, 100))
	case "/stalled.csv":
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	default:
		http.NotFound(w, r)
	}
}

func (s *site) get(t *testing.T, url string) (*dataset.Result, error) {
	s.dialled = nil
	return dataset.DescribeURL(t.Context(), &s.fetcher, url, dataset.Options{Head: 9})
}

func TestURL_FollowsAnAllowedRedirect(t *testing.T) {
	s := newSite(t)
	result, err := s.get(t, "https://EXAMPLE.com/moved.csv?to=https://data.example.com/pay.csv&token=secret")
	if err != nil {
		t.Fatal(err)
	}
	wantClean(t, result)
	wantJSON(t, []any{result.Overview.Source, s.dialled}, `["https://EXAMPLE.com/moved.csv",["203.0.113.7:443","203.0.113.7:443"]]`)
}

func TestURL_RefusalsComeBeforeAnyConnection(t *testing.T) {
	s := newSite(t)
	refused := map[string]string{
		"http://example.com/pay.csv":                 audit.RiskURLNotHTTPS,
		"ftp://example.com/pay.csv":                  audit.RiskURLNotHTTPS,
		"https://me:secret@example.com/pay.csv":      audit.RiskURLUserInfo,
		"https://example.com@other.test/pay.csv":     audit.RiskURLUserInfo,
		"https://127.0.0.1/pay.csv":                  audit.RiskURLAddress,
		"https://[::1]:8443/pay.csv":                 audit.RiskURLAddress,
		"https://0x7f.1./pay.csv":                    audit.RiskURLAddress,
		"https://2130706433/pay.csv":                 audit.RiskURLAddress,
		"https://other.test/pay.csv":                 audit.RiskURLDomain,
		"https://notexample.com/pay.csv":             audit.RiskURLDomain,
		"https://example.com.other.test/example.com": audit.RiskURLDomain,
	}
	for i, address := range strings.Fields("127.0.0.1 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 0.0.0.0 10.1.2.3 192.168.7.7 100.64.7.7 fd12::7 fe80::7") {
		host := string(rune('a'+i)) + ".example.com"
		s.addresses[host], refused["https://"+host+"/pay.csv"] = address, audit.RiskURLAddress
	}
	for url, risk := range refused {
		for connections, start := range []string{url, "https://example.com/moved.csv?to=" + url} {
			_, err := s.get(t, start)
			refusal, ok := errors.AsType[*fetch.Refusal](err)
			if !ok || refusal.Risk != risk || len(s.dialled) != connections || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s: %v, after dialling %v", start, err, s.dialled)
			}
		}
	}
}

func TestURL_Limits(t *testing.T) {
	s := newSite(t)
	fails := func(path, part string) {
		t.Helper()
		if _, err := s.get(t, "https://example.com/"+path+"?token=secret"); err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", path, err)
		}
	}
	fails("absent.csv", "404 Not Found")
	fails("loop.csv", "redirected more than 5 times")
	fails("cut.csv", "download failed")
	s.fetcher.MaxBytes = 50
	fails("pay.csv", "larger than")
	fails("unsized.csv", "larger than")
	s.fetcher.Timeout = 50 * time.Millisecond
	fails("stalled.csv", "took more than 50ms")
}
