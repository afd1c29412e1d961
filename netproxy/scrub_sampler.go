package netproxy

import "encoding/binary"

// sampler masks secrets in a download without looking at each byte, which would cost a quarter of its speed
// (BenchmarkInspectedDownload). It reads four bytes at every stride. The stride is so short that each secret in the data
// holds one of those samples, so only the surroundings of a sample that is part of a secret need a search.
type sampler struct {
	forms           secretForms
	stride, longest int
	parts           [1 << 10]uint64 // a bit for the hash of each four bytes of each form
}

const sampleBytes = 4

func (s *sampler) init(forms secretForms) {
	s.forms, s.stride = forms, len(forms[0])
	for _, form := range forms {
		s.stride, s.longest = min(s.stride, len(form)-sampleBytes+1), max(s.longest, len(form))
		for at := range len(form) - sampleBytes + 1 {
			hash := hashSample(form[at:])
			s.parts[hash/64] |= 1 << (hash % 64)
		}
	}
}

// hashSample is Knuth's multiplicative hash.
func hashSample(data []byte) uint32 { return binary.LittleEndian.Uint32(data) * 2654435761 >> 16 }

func (s *sampler) mask(data []byte) {
	var from, to int // the part that is yet to be searched
	for at := 0; at+sampleBytes <= len(data); at += s.stride {
		if hash := hashSample(data[at:]); s.parts[hash/64]&(1<<(hash%64)) == 0 {
			continue
		}
		if start := max(at-s.longest, 0); start > to {
			s.forms.mask(data[from:to])
			from = start
		}
		to = min(at+s.longest, len(data))
	}
	s.forms.mask(data[from:to])
}
