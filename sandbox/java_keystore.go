package sandbox

import (
	"crypto/sha1"
	"encoding/binary"
	"encoding/pem"
	"strconv"
)

// javaKeyStore writes PEM certificates as a JKS file, which every version of Java reads as its trust store.
func javaKeyStore(bundle []byte) []byte {
	const magic, version, trustedCertificate, password = 0xFEEDFEED, 2, 2, "changeit"
	order := binary.BigEndian
	appendText := func(data []byte, text string) []byte {
		return append(order.AppendUint16(data, uint16(len(text))), text...)
	}
	store := order.AppendUint32(order.AppendUint32(order.AppendUint32(nil, magic), version), 0)
	seen := map[string]bool{}
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if seen[string(block.Bytes)] {
			continue
		}
		seen[string(block.Bytes)] = true
		store = appendText(order.AppendUint32(store, trustedCertificate), "ca"+strconv.Itoa(len(seen)))
		store = appendText(order.AppendUint64(store, 0), "X.509") // the number is when the entry was made
		store = append(order.AppendUint32(store, uint32(len(block.Bytes))), block.Bytes...)
	}
	order.PutUint32(store[8:], uint32(len(seen)))

	// The format ends with a checksum over its well-known password in UTF-16, a fixed phrase, and all the rest.
	sum := sha1.New()
	for _, letter := range []byte(password) {
		sum.Write([]byte{0, letter})
	}
	sum.Write([]byte("Mighty Aphrodite"))
	sum.Write(store)
	return sum.Sum(store)
}
