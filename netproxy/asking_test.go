package netproxy

import (
	"context"
	"fmt"
	"net/http"
	"testing"
)

// user is an Asker whose questions and answers pass through the test.
type user struct {
	questions chan Question
	answers   chan Answer
}

func (u user) Granted() []Rule { return nil }

func (u user) Ask(ctx context.Context, q Question) Answer {
	u.questions <- q
	select {
	case answer := <-u.answers:
		return answer
	case <-ctx.Done():
		return No
	}
}

func newAskingRig(t *testing.T) (*rig, user) {
	u := user{make(chan Question, MaxQuestions), make(chan Answer)}
	config := allowing(t, "*.wild.com")
	config.Asker = u
	return newRig(t, config), u
}

func (r *rig) startConnect(target string) *peer {
	return r.proxy().say(fmt.Sprintf("CONNECT %s HTTP/1.1\r\n\r\n", target))
}

func TestNothingLeavesBeforeTheAnswer(t *testing.T) {
	r, u := newAskingRig(t)
	r.server(":443", greet("hello"))
	direct, proxied := r.viaDNS("new.example.com:443"), r.startConnect("new.example.com:443")
	if q := <-u.questions; q.Target() != "new.example.com:443" || q.Private {
		t.Errorf("the question is %+v", q)
	}
	same(t, "lookups", snapshot(r, &r.lookups))
	same(t, "dials", snapshot(r, &r.dials))
	u.answers <- Yes
	direct.hears("hello")
	proxied.answer(http.MethodConnect).is(http.StatusOK)
	if len(u.questions) > 0 {
		t.Error("one host caused two questions")
	}
}

func TestAYesReachesAPrivateAddressOnlyIfTheQuestionSaidSo(t *testing.T) {
	r, u := newAskingRig(t)
	r.server(":443", greet("hello"))
	for name, second := range map[string]Answer{"no.example.com": No, "yes.example.com": Yes} {
		r.resolves(name, "10.0.0.5")
		client := r.startConnect(name + ":443")
		<-u.questions
		u.answers <- Yes
		if q := <-u.questions; !q.Private || q.Resolved.String() != "10.0.0.5" {
			t.Errorf("the second question is %+v", q)
		}
		u.answers <- second
		client.answer(http.MethodConnect).is(map[Answer]int{No: http.StatusForbidden, Yes: http.StatusOK}[second])
	}

	r.resolves("metadata.example.com", "169.254.169.254")
	r.resolves("a.wild.com", "10.0.0.5")
	client := r.startConnect("metadata.example.com:443")
	<-u.questions
	u.answers <- Yes
	client.answer(http.MethodConnect).is(http.StatusForbidden)
	for _, neverOffered := range []string{"169.254.169.254:443", "a.wild.com:443", "localhost:8787"} {
		r.startConnect(neverOffered).answer(http.MethodConnect).is(http.StatusForbidden)
	}
	same(t, "dials", snapshot(r, &r.dials), "10.0.0.5:443")
}

func TestWhichNamesLookPublic(t *testing.T) {
	for name, want := range map[string]bool{
		"example.com": true, "a.github.io": true, "a.co.uk": true, "a.co.za": true, "a.com.np": true, "a.xn--p1ai": true,
		"nas": false, "com": false, "db.internal": false, "printer.local": false, "a.example.test": false,
	} {
		if looksPublic(name) != want {
			t.Errorf("looksPublic(%q) is %v", name, !want)
		}
	}
}
