package lib

import (
	"sync"

	"github.com/tfrepl/tfrepl/session"
)

// LazySession is a session that is opened when it is first needed. It is safe for concurrent use.
type LazySession struct {
	SessionOptions session.Options

	opening sync.Mutex
	session *session.Session
}

// OpenSession loads TensorFlow if need be.
func (l *LazySession) OpenSession() (_ *session.Session, err error) {
	l.opening.Lock()
	defer l.opening.Unlock()
	if l.session == nil {
		l.session, err = session.New(l.SessionOptions)
	}
	return l.session, err
}

// CloseSession closes the session, if one is open. The next use opens another.
func (l *LazySession) CloseSession() (err error) {
	l.opening.Lock()
	defer l.opening.Unlock()
	if l.session != nil {
		err, l.session = l.session.Close(), nil
	}
	return err
}

// ifOpen gives the session, or nil if it is not open. It does not wait for TensorFlow to load.
func (l *LazySession) ifOpen() *session.Session {
	if !l.opening.TryLock() {
		return nil
	}
	defer l.opening.Unlock()
	return l.session
}

// closeIfRemote frees the variables on workers. A local session is left to the collector.
func (l *LazySession) closeIfRemote() error {
	if !l.opening.TryLock() {
		return nil
	}
	defer l.opening.Unlock()
	if l.session == nil || l.SessionOptions.Target == "" {
		return nil
	}
	return l.session.Close()
}

// ConfigureSession changes the options of this session and of those after a reset.
func (c Call) ConfigureSession(options session.Options) error {
	s, err := c.Session()
	if err != nil {
		return err
	}
	if err := s.Configure(c.Ctx, options); err != nil {
		return err
	}
	l := &c.State().LazySession
	l.opening.Lock()
	defer l.opening.Unlock()
	l.SessionOptions = options
	return nil
}
