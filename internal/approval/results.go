package approval

import (
	"bytes"
	"sync"
	"time"

	"paddock/internal/audit"
	"paddock/scanner/secrets"
)

// privateResults holds, by id, the results of calls whose arguments had a secret. A server may repeat its arguments in
// any encoding, so such a result never goes to disk, and only the process that ran the call can hand it out.
type privateResults struct{ byID sync.Map }

func (p *privateResults) keep(id string, result []byte) {
	p.byID.Store(id, result)
	time.AfterFunc(retention, func() { p.byID.Delete(id) })
}

// fill gives a request its result, if that is here.
func (p *privateResults) fill(request *Request) {
	if result, ok := p.byID.Load(request.ID); ok && request.State == Done {
		request.Result = result.([]byte)
	}
}

// hasSecret also looks at the parts of args that the audit cuts off.
func hasSecret(args []byte) bool {
	return bytes.Contains(audit.AppendMasked(nil, args), []byte(secrets.Masked)) || len(secrets.Find(string(args))) > 0
}
