package netproxy

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// MinSecretBytes is the length of the shortest secret that is hidden in responses.
const MinSecretBytes = 8

// hiddenSecrets holds, for each host, what must not come back from it.
type hiddenSecrets struct {
	mu     sync.Mutex
	byHost map[host]secretForms
}

// secretForms lists secrets, each in all the forms in which a server is likely to send it back.
type secretForms [][]byte

func (h *hiddenSecrets) add(at host, secrets []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, secret := range secrets {
		if len(secret) < MinSecretBytes || h.byHost[at].has(secret) {
			continue
		}
		for _, form := range formsOf(secret) {
			if !h.byHost[at].has(form) {
				h.byHost[at] = append(h.byHost[at], []byte(form))
			}
		}
	}
}

func (h *hiddenSecrets) of(at host) secretForms {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byHost[at]
}

func formsOf(secret string) []string {
	quoted, _ := json.Marshal(secret)
	inJSON := string(quoted[1 : len(quoted)-1])
	forms := []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), inJSON, strings.ReplaceAll(inJSON, "/", `\/`),
		strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret),
	}
	// In Basic authentication a name of any length comes first, so the secret starts at any of three places in a group
	// of base64. The characters at either end also depend on its neighbours, and are left out.
	for shift := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, shift), secret...))
		forms = append(forms, encoded[(shift*8+5)/6:(shift+len(secret))*8/6])
	}
	return forms
}

func (s secretForms) has(form string) bool {
	return slices.ContainsFunc(s, func(known []byte) bool { return string(known) == form })
}

// mask overwrites the secrets in data. The length stays, and so Content-Length and WebSocket frames stay right.
func (s secretForms) mask(data []byte) {
	for _, form := range s {
		for rest := data; ; {
			at := bytes.Index(rest, form)
			if at < 0 {
				break
			}
			copy(rest[at:], bytes.Repeat([]byte("*"), len(form)))
			rest = rest[at+len(form):]
		}
	}
}

func (s secretForms) maskText(text string) string {
	data := []byte(text)
	s.mask(data)
	return string(data)
}

func (s secretForms) maskHeader(header http.Header) {
	for name, values := range header {
		for n, value := range values {
			values[n] = s.maskText(value)
		}
		// net/http has changed the case of the name's letters.
		if slices.ContainsFunc(s, func(form []byte) bool { return bytes.Contains(bytes.ToLower([]byte(name)), bytes.ToLower(form)) }) {
			delete(header, name)
		}
	}
}

// unfinished returns the length of the longest end of data that a secret begins with.
func (s secretForms) unfinished(data []byte) (longest int) {
	for _, form := range s {
		for n := min(len(form)-1, len(data)); n > longest; n-- {
			if bytes.HasSuffix(data, form[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// askForReadable keeps a server from compressing its response in a way that would carry a secret past the scrubber.
func askForReadable(header http.Header) {
	header.Del("Sec-WebSocket-Extensions")
	if strings.Contains(header.Get("Accept-Encoding"), "gzip") && header.Get("Range") == "" {
		header.Set("Accept-Encoding", "gzip")
	} else {
		header.Set("Accept-Encoding", "identity")
	}
}

// scrub hides the secrets in a response's headers, body and trailers.
func (s secretForms) scrub(response *http.Response) error {
	s.maskHeader(response.Header)
	body := &scrubber{secrets: s, source: response.Body, Closer: response.Body, response: response}
	if socket, ok := response.Body.(io.Writer); ok && response.StatusCode == http.StatusSwitchingProtocols {
		response.Body = struct {
			io.ReadCloser
			io.Writer
		}{body, socket}
		return nil
	}
	if response.ContentLength == 0 || response.Request.Method == http.MethodHead || response.StatusCode == http.StatusNotModified {
		return nil
	}
	switch encoding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ",")); encoding {
	case "", "identity":
	case "gzip", "x-gzip":
		plain, err := gzip.NewReader(response.Body)
		if err != nil {
			return fmt.Errorf("its response is not the gzip that it claims to be: %w", err)
		}
		body.source, response.ContentLength = plain, -1
		response.Header.Del("Content-Encoding")
		response.Header.Del("Content-Length")
	default:
		return fmt.Errorf("its response has the encoding %.20q, in which paddock cannot look for credentials", encoding)
	}
	response.Body = body
	return nil
}

// scrubber hides secrets in a stream. When a read ends with the start of a secret, it holds that back until more comes.
type scrubber struct {
	io.Closer
	secrets  secretForms
	sampler  sampler
	source   io.Reader
	response *http.Response

	buffer     []byte
	next, safe int // buffer[next:safe] is ready for the client
	unsure     int // buffer[unsure:] may be the start of a secret
	err        error
}

// maxUnheld is the longest start of a secret that is passed on at once. The last message of a stream often ends in a
// letter or two that a secret begins with, and must not wait for a next one. The rest of the secret is still hidden.
const maxUnheld = 3

func (s *scrubber) Read(p []byte) (int, error) {
	for s.next == s.safe && s.err == nil {
		s.fill(len(p))
	}
	n := copy(p, s.buffer[s.next:s.safe])
	if s.next += n; s.next < s.safe {
		return n, nil
	}
	return n, s.err
}

func (s *scrubber) fill(size int) {
	if s.sampler.forms == nil {
		s.sampler.init(s.secrets)
	}
	s.buffer = slices.Grow(slices.Delete(s.buffer, 0, s.unsure), size)
	s.next -= s.unsure
	kept := len(s.buffer)
	n, err := s.source.Read(s.buffer[kept : kept+size])
	s.buffer, s.err = s.buffer[:kept+n], err
	s.sampler.mask(s.buffer)
	held := s.secrets.unfinished(s.buffer)
	s.unsure, s.safe = len(s.buffer)-held, len(s.buffer)
	if held > maxUnheld && !errors.Is(err, io.EOF) {
		s.safe = max(s.unsure, s.next)
	}
	if err != nil {
		s.secrets.maskHeader(s.response.Trailer)
	}
}
