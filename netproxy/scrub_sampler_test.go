package netproxy

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestSamplingMasksAllThatASearchDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(length int) []byte {
		data := make([]byte, length)
		for i := range data {
			data[i] = "abcdefgh/+ \""[random.IntN(12)]
		}
		return data
	}
	for range 2000 {
		hidden := hiddenSecrets{byHost: map[host]secretForms{}}
		hidden.add(host{}, []string{string(text(MinSecretBytes + random.IntN(40))), string(text(MinSecretBytes + random.IntN(200)))})
		forms := hidden.of(host{})
		var data []byte
		for range 1 + random.IntN(4) {
			data = append(append(data, text(random.IntN(2)*random.IntN(900))...), forms[random.IntN(len(forms))]...)
		}
		want := bytes.Clone(data)
		forms.mask(want)
		var s sampler
		s.init(forms)
		if s.mask(data); !bytes.Equal(data, want) || !bytes.Contains(data, []byte("********")) {
			t.Fatalf("got %s\nwant %s", data, want)
		}
	}
}
