package transport

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"math"
	"net"
)

// The framing of ZMTP 3.0 (https://rfc.zeromq.org/spec/23/).
const (
	greetingSize = 64
	flagMore     = 1
	flagLong     = 2
	shortHeader  = 2
	longHeader   = 9
)

// Limits on an incoming message.
const (
	maxMessageBytes = 64 << 20
	maxFrames       = 1024
)

// appendMessage frames a message in memory; zmq4 would make two system calls for each frame.
func appendMessage(encoded []byte, message Message) []byte {
	for i, frame := range message {
		var flags byte
		if i < len(message)-1 {
			flags = flagMore
		}
		if len(frame) > math.MaxUint8 {
			encoded = binary.BigEndian.AppendUint64(append(encoded, flags|flagLong), uint64(len(frame)))
		} else {
			encoded = append(encoded, flags, byte(len(frame)))
		}
		encoded = append(encoded, frame...)
	}
	return encoded
}

// stream is a peer's connection as zmq4 sees it: buffered, and with each frame's length
// checked before zmq4 allocates that much.
type stream struct {
	net.Conn
	peer   *Peer
	reader *bufio.Reader
	answer []byte // what zmq4 wrote since it last read

	checked      int // bytes that may be read before the next frame starts
	messageBytes uint64
	frames       int
}

func newStream(peer *Peer) *stream {
	return &stream{Conn: peer.conn, peer: peer, reader: bufio.NewReader(peer.conn), checked: greetingSize}
}

// Write holds zmq4's greeting and commands until the next Read, so that they leave whole
// and never in the middle of a message.
func (s *stream) Write(data []byte) (int, error) {
	s.answer = append(s.answer, data...)
	return len(data), nil
}

func (s *stream) Read(data []byte) (int, error) {
	if len(s.answer) > 0 {
		s.peer.write(func(unsent []byte) []byte { return append(unsent, s.answer...) })
		s.answer = nil
	}
	if s.checked == 0 {
		if err := s.checkFrame(); err != nil {
			return 0, err
		}
	}
	n, err := s.reader.Read(data[:min(len(data), s.checked)])
	s.checked -= n
	return n, err
}

func (s *stream) checkFrame() error {
	header, err := s.reader.Peek(shortHeader)
	if err != nil {
		return err
	}
	flags, size := header[0], uint64(header[1])
	if flags&flagLong != 0 {
		header, err = s.reader.Peek(longHeader)
		if err != nil {
			return err
		}
		size = binary.BigEndian.Uint64(header[1:])
	}
	if size > maxMessageBytes-s.messageBytes || s.frames == maxFrames {
		return fmt.Errorf("%w: a message may have %d MiB in %d frames", errGarbled, maxMessageBytes>>20, maxFrames)
	}
	s.checked = len(header) + int(size)
	s.messageBytes, s.frames = s.messageBytes+size, s.frames+1
	if flags&flagMore == 0 {
		s.messageBytes, s.frames = 0, 0
	}
	return nil
}
