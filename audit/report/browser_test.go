package report_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

// browser is a headless Chromium, driven over its DevTools pipe.
type browser struct {
	t       *testing.T
	to      *os.File
	from    *bufio.Reader
	id      int
	session string
	// problems are the page's exceptions, policy violations and requests.
	problems []string
}

func startBrowser(t *testing.T) *browser {
	var program string
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if path, err := exec.LookPath(name); err == nil {
			program = path
		}
	}
	if program == "" || runtime.GOOS == "windows" {
		t.Skip("needs Chromium on PATH, and a system that can pass it a pipe")
	}
	// Not t.TempDir: Chromium's helpers may still write while it is removed.
	profile, err := os.MkdirTemp("", "chromium")
	must(t, err)
	commands, to, err := os.Pipe()
	must(t, err)
	from, replies, err := os.Pipe()
	must(t, err)
	cmd := exec.Command(program, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--hide-scrollbars", "--lang=en-US", "--user-data-dir="+profile)
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), "HOME="+profile, "TZ=UTC"), []*os.File{commands, replies}
	must(t, cmd.Start())
	commands.Close()
	replies.Close()
	stuck := time.AfterFunc(5*time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		to.Close() // which ends Chromium
		_ = cmd.Wait()
		stuck.Stop()
		from.Close()
		os.RemoveAll(profile)
	})

	b := &browser{t: t, to: to, from: bufio.NewReader(from)}
	target := b.call("Target.createTarget", object{"url": "about:blank"})["targetId"]
	b.session = b.call("Target.attachToTarget", object{"targetId": target, "flatten": true})["sessionId"].(string)
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", object{})
	}
	b.resize(1200, 760)
	return b
}

type object = map[string]any

type message struct {
	ID     int
	Method string
	Params json.RawMessage
	Result object
	Error  any
}

func (b *browser) receive() (m message) {
	b.t.Helper()
	raw, err := b.from.ReadBytes(0)
	must(b.t, err)
	must(b.t, json.Unmarshal(raw[:len(raw)-1], &m))
	params := string(m.Params)
	request := m.Method == "Network.requestWillBeSent" && !strings.Contains(params, `"type":"Document"`) && !strings.Contains(params, `"url":"data:`)
	if request || m.Method == "Runtime.exceptionThrown" || m.Method == "Log.entryAdded" && strings.Contains(params, `"level":"error"`) {
		b.problems = append(b.problems, m.Method+params)
	}
	return m
}

func (b *browser) send(method string, params object) {
	b.id++
	request := object{"id": b.id, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	encoded, _ := json.Marshal(request)
	_, err := b.to.Write(append(encoded, 0))
	must(b.t, err)
}

func (b *browser) call(method string, params object) object {
	b.t.Helper()
	b.send(method, params)
	for {
		if m := b.receive(); m.ID == b.id {
			if m.Error != nil {
				b.t.Fatalf("%s: %v", method, m.Error)
			}
			return m.Result
		}
	}
}

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

func (b *browser) open(path string) {
	address := (&url.URL{Scheme: "file", Path: path}).String()
	b.call("Page.navigate", object{"url": address})
	for b.eval(`location.pathname + document.readyState`) != strings.TrimPrefix(address, "file://")+"complete" {
		time.Sleep(10 * time.Millisecond)
	}
}

func (b *browser) eval(script string) string {
	b.t.Helper()
	reply := b.call("Runtime.evaluate", object{"expression": script, "returnByValue": true, "awaitPromise": true})
	if failure := reply["exceptionDetails"]; failure != nil {
		b.t.Fatalf("%s: %v", script, failure)
	}
	return fmt.Sprint(reply["result"].(object)["value"])
}

// press sends keys as a keyboard does.
func (b *browser) press(keys ...string) {
	for _, key := range keys {
		event := object{"type": "keyDown", "key": key, "windowsVirtualKeyCode": map[string]int{"Tab": 9, "Enter": 13, "ArrowDown": 40}[key]}
		if len(key) == 1 {
			event["text"] = key
		} else if key == "Enter" {
			event["text"] = "\r"
		}
		b.call("Input.dispatchKeyEvent", event)
		b.call("Input.dispatchKeyEvent", object{"type": "keyUp", "key": key})
	}
}

// shows checks the text that an element displays.
func (b *browser) shows(selector string, parts ...string) {
	b.t.Helper()
	text := b.eval(fmt.Sprintf("document.querySelector(%q).innerText", selector))
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%s lacks %q:\n%s", selector, part, text)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
