package netproxy

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// asking is the state of a run's questions. It bounds them, so that a hostile command cannot wear the user down.
type asking struct {
	ctx  context.Context // ends when nothing more is to be asked
	stop context.CancelFunc

	mu       sync.Mutex
	count    int
	open     map[target]*openQuestion // by subject
	declined map[target]bool          // by subject
	answered []Rule
}

// openQuestion is shared by all connections that wait for one answer.
type openQuestion struct {
	done   chan struct{}
	answer Answer
}

// awaitRule holds a connection whose refusal is only for want of a rule, while the user is asked. It reports whether
// the rules have changed, in which case the caller asks the policy again.
func (s *Server) awaitRule(err error) bool {
	refusal, ok := errors.AsType[refusedError](err)
	if !ok || refusal.undecided == nil || s.config.Asker == nil {
		return false
	}
	a := *refusal.undecided
	if s.decideAfresh(a).allowed {
		return true
	}
	q, offered := s.questionFor(a)
	if !offered {
		return false
	}
	state := &s.asking
	state.mu.Lock()
	if s.policy.decide(a).allowed { // an answer came meanwhile
		state.mu.Unlock()
		return true
	}
	open := state.open[q.subject()]
	if open != nil {
		state.mu.Unlock()
		<-open.done
		return open.answer == Yes
	}
	if !s.mayAskLocked(q) {
		state.mu.Unlock()
		return false
	}
	state.count++
	q.Number, open = state.count, &openQuestion{done: make(chan struct{})}
	state.open[q.subject()] = open
	state.mu.Unlock()

	defer close(open.done)
	open.answer = s.config.Asker.Ask(state.ctx, q)
	s.takeAnswer(q, open.answer)
	return open.answer == Yes
}

// awaitHost returns nil once the policy allows a host and port, and its refusal if no answer changes that.
func (s *Server) awaitHost(t target) error {
	for {
		if err := s.policy.decide(attempt{target: t}).err(); !s.awaitRule(err) {
			return err
		}
	}
}

func (s *Server) takeAnswer(q Question, answer Answer) {
	state := &s.asking
	state.mu.Lock()
	defer state.mu.Unlock()
	delete(state.open, q.subject())
	switch answer {
	case Yes:
		state.answered = append(state.answered, q.Rule)
		s.learnRules()
	case No:
		state.declined[q.subject()] = true
	case NoToAll:
		state.stop()
	case Unasked:
		state.count--
	}
}

// decideAfresh is policy.decide, after taking in what the user has granted from another terminal.
func (s *Server) decideAfresh(a attempt) decision {
	d := s.policy.decide(a)
	if d.undecided == nil || s.config.Asker == nil {
		return d
	}
	s.asking.mu.Lock()
	defer s.asking.mu.Unlock()
	s.learnRules()
	return s.policy.decide(a)
}

// learnRules is called with asking.mu held.
func (s *Server) learnRules() {
	s.policy.learned.Store(new(slices.Concat(s.policy.allow, s.config.Asker.Granted(), s.asking.answered)))
}

// wouldAsk reports whether a connection with this decision would be held for an answer.
func (s *Server) wouldAsk(d decision) bool {
	if d.undecided == nil || s.config.Asker == nil {
		return false
	}
	q, offered := s.questionFor(*d.undecided)
	s.asking.mu.Lock()
	defer s.asking.mu.Unlock()
	return offered && (s.asking.open[q.subject()] != nil || s.mayAskLocked(q))
}

func (s *Server) mayAskLocked(q Question) bool {
	state := &s.asking
	if state.ctx.Err() != nil || state.declined[q.subject()] {
		return false
	}
	return state.count < MaxQuestions
}
