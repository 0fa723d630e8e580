package demo

import (
	"net"
	"net/http"
	"strings"
	"time"

	"dnsd/internal/awssim"
	website "dnsd/internal/web"
)

// keep opens the simulator and the daemon to other processes, and changes the
// fleet now and then.
func (s *stage) keep() error {
	endpoint, err := s.serve(func(net.Addr) http.Handler { return s.sim })
	if err != nil {
		return err
	}
	page, err := s.serve(func(bound net.Addr) http.Handler { return website.Handler(s.engine, bound) })
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(s.nameServer)
	s.printf("\nStill running; Ctrl-C ends it.\n\n  Status page: %s/\n  dig @%s -p %s +short %s\n\nFor the other commands, in another shell:\n\n", page, host, port, web)
	for _, variable := range append(s.sim.Env(endpoint), "DNSD_ZONE="+s.zone, "DNSD_QUEUE="+s.queue, "DNSD_LISTEN="+strings.TrimPrefix(page, "http://")) {
		s.printf("  export %s\n", variable)
	}
	s.printf("\n  dnsd status\n  dnsd plan --adopt %s\n  dnsd doctor\n\nIn a checkout, go run ./cmd/dnsd can take the place of dnsd.\n\n", handMade)
	for ticks := time.Tick(5 * time.Second); ; {
		select {
		case <-s.ctx.Done():
			return nil
		case <-ticks:
			s.churn()
		}
	}
}

func (s *stage) serve(handler func(bound net.Addr) http.Handler) (url string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	s.parts.Go(func() error { return website.Serve(s.ctx, listener, handler(listener.Addr())) })
	return "http://" + listener.Addr().String(), nil
}

func (s *stage) churn() {
	const most = 4
	if group, _ := s.sim.Group("web"); group.Desired < most {
		s.say("%s launches", s.sim.Launch("web", awssim.LaunchOptions{}).ID)
	} else if oldest := group.Instances[0].ID; s.sim.Terminate(oldest) {
		s.say("%s terminates", oldest)
	}
}
