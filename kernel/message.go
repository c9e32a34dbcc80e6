package kernel

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tfrepl/tfrepl/kernel/transport"
)

const (
	protocolVersion = "5.5"
	// rememberedSignatures is how many messages back a replayed one is recognised.
	rememberedSignatures = 4096
)

var (
	delimiter   = []byte("<IDS|MSG>")
	emptyObject = []byte("{}")

	signatureSchemes = map[string]func() hash.Hash{
		"hmac-sha256": sha256.New,
		"hmac-sha384": sha512.New384,
		"hmac-sha512": sha512.New,
	}
)

// object is a JSON object.
type object = map[string]any

// request is a message from a client whose signature was right.
type request struct {
	kind     string
	header   []byte // as it came, to be the parent of every answer
	metadata []byte
	content  []byte

	from    *transport.Peer
	route   transport.Message // the frames before the delimiter, which a reply repeats
	arrived time.Time
}

// codec signs and checks the messages of one kernel. It is safe for concurrent use.
type codec struct {
	key     []byte
	hash    func() hash.Hash
	session string
	sent    atomic.Uint64
	seen    *lru.Cache[string, struct{}]
}

func newCodec(scheme, key string) (*codec, error) {
	if key == "" {
		return nil, errors.New("the connection file has no key; without one, anyone who can connect could run code")
	}
	hash, known := signatureSchemes[cmp.Or(scheme, "hmac-sha256")]
	if !known {
		return nil, fmt.Errorf("the signature scheme %q is not hmac-sha256, hmac-sha384 or hmac-sha512", scheme)
	}
	seen, err := lru.New[string, struct{}](rememberedSignatures)
	return &codec{key: []byte(key), hash: hash, session: rand.Text(), seen: seen}, err
}

func (c *codec) sign(parts ...[]byte) []byte {
	mac := hmac.New(c.hash, c.key)
	for _, part := range parts {
		mac.Write(part)
	}
	return hex.AppendEncode(nil, mac.Sum(nil))
}

// decode parses nothing before the signature is known to be right.
func (c *codec) decode(message transport.Message) (*request, error) {
	at := slices.IndexFunc(message, func(frame []byte) bool { return bytes.Equal(frame, delimiter) })
	if at < 0 || len(message) < at+6 {
		return nil, errors.New("not a Jupyter message")
	}
	signature, parts := message[at+1], message[at+2:at+6]
	if !hmac.Equal(signature, c.sign(parts...)) {
		return nil, errors.New("wrong signature")
	}
	if replayed, _ := c.seen.ContainsOrAdd(string(signature), struct{}{}); replayed {
		return nil, errors.New("the same message came before")
	}

	var header struct {
		Kind string `json:"msg_type"`
	}
	// The header goes back out to every client, so it must be one that they can read.
	if !utf8.Valid(parts[0]) || json.Unmarshal(parts[0], &header) != nil || header.Kind == "" {
		return nil, errors.New("malformed header")
	}
	return &request{
		kind:     header.Kind,
		header:   parts[0],
		metadata: parts[2],
		content:  parts[3],
		route:    message[:at],
	}, nil
}

// encode makes a signed message whose content is its last frame.
func (c *codec) encode(route transport.Message, kind string, parent []byte, content any) transport.Message {
	header := marshal(struct {
		ID       string `json:"msg_id"`
		Kind     string `json:"msg_type"`
		Session  string `json:"session"`
		Username string `json:"username"`
		Date     string `json:"date"`
		Version  string `json:"version"`
	}{c.newID(), kind, c.session, "kernel", time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"), protocolVersion})
	body := marshal(content)
	signature := c.sign(header, parent, emptyObject, body)
	return slices.Concat(route, transport.Message{delimiter, signature, header, parent, emptyObject, body})
}

// newID gives a name that no other kernel, and no earlier life of this one, has used.
func (c *codec) newID() string {
	return c.session + "-" + strconv.FormatUint(c.sent.Add(1), 10)
}

// marshal leaves angle brackets alone: escaping them would double the size of a table.
func marshal(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // the kernel only sends strings, numbers and containers of them
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}
