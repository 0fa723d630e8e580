package awssim

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// ListenDNS starts an authoritative name server on a free loopback port, over
// UDP and TCP, and returns its address. It answers with the latest accepted
// state of the given zones, or of all; of two with one name, the private one.
// [Sim.Close] stops it. It uses sockets, so it is not for synctest.
func (s *Sim) ListenDNS(zoneIDs ...string) (addr string, err error) {
	return s.ListenDNSFor(Asker{Region: s.cfg.Region}, zoneIDs...)
}

// ListenDNSFor is [Sim.ListenDNS] with all queries taken to come from one place.
func (s *Sim) ListenDNSFor(asker Asker, zoneIDs ...string) (addr string, err error) {
	udp, tcp, err := listenBoth()
	if err != nil {
		return "", fmt.Errorf("start the simulated name server: %w", err)
	}
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		answer := s.answer(query, asker, zoneIDs)
		size := dns.MinMsgSize
		if opt := query.IsEdns0(); opt != nil {
			size = min(int(opt.UDPSize()), dns.DefaultMsgSize)
			answer.SetEdns0(dns.DefaultMsgSize, false)
		}
		if w.LocalAddr().Network() == "tcp" {
			size = dns.MaxMsgSize
		}
		answer.Truncate(size)
		_ = w.WriteMsg(answer) // the client may have left
	})
	for _, server := range []*dns.Server{{PacketConn: udp}, {Listener: tcp}} {
		started := make(chan error, 2) // room for both the start and the end
		server.Handler = handler
		server.NotifyStartedFunc = func() { started <- nil }
		s.running.Go(func() { started <- server.ActivateAndServe() })
		if err := <-started; err != nil {
			return "", errors.Join(err, udp.Close(), tcp.Close())
		}
		s.lock()
		s.closers = append(s.closers, func() { _ = server.Shutdown() }) // fails only if already down
		s.unlock()
	}
	return tcp.Addr().String(), nil
}

// listenBoth finds a port that is free for both protocols.
func listenBoth() (udp net.PacketConn, tcp net.Listener, err error) {
	for range 10 {
		if tcp, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			break
		}
		if udp, err = net.ListenPacket("udp", tcp.Addr().String()); err == nil {
			return udp, tcp, nil
		}
		err = errors.Join(err, tcp.Close())
	}
	return nil, nil, err
}

func (s *Sim) answer(query *dns.Msg, asker Asker, zoneIDs []string) *dns.Msg {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := query.Question[0] // the server turns away any other number of questions
	name := canonical(q.Name)
	answer := new(dns.Msg).SetReply(query)
	z := s.zoneFor(name, zoneIDs)
	if z == nil {
		answer.Rcode = dns.RcodeRefused
		return answer
	}
	answer.Authoritative = true
	sets, exists := s.match(z, name)
	if !exists {
		answer.Rcode = dns.RcodeNameError
	}
	answer.Answer = resourceRecords(q.Name, s.choose(z, append(ofType(sets, dns.TypeToString[q.Qtype]), ofType(sets, "CNAME")...), asker))
	if answer.Answer == nil {
		answer.Ns = resourceRecords(z.name, ofType(z.get(s.sortKey(z.name)), "SOA")[0])
	}
	return answer
}

// zoneFor returns the most specific of the served zones that hold a name.
func (s *Sim) zoneFor(name string, zoneIDs []string) *zone {
	var best *zone
	for _, id := range slices.Sorted(maps.Keys(s.zones)) {
		z := s.zones[id]
		if !within(name, z.name) || (len(zoneIDs) > 0 && !slices.Contains(zoneIDs, z.id)) {
			continue
		}
		if best == nil || len(z.name) > len(best.name) || (z.name == best.name && z.private) {
			best = z
		}
	}
	return best
}

// match finds the sets that answer for a name. As in RFC 4592, a name exists if
// anything lies beneath it, and only its closest existing ancestor's wildcard
// stands in for one that does not.
func (s *Sim) match(z *zone, name string) (sets []RecordSet, exists bool) {
	for ancestor := name; within(ancestor, z.name); _, ancestor, _ = strings.Cut(ancestor, ".") {
		key := s.sortKey(ancestor)
		if i, _ := z.search(key); i == len(z.nodes) || !strings.HasPrefix(z.nodes[i].key, key) {
			continue
		}
		if ancestor == name {
			return z.get(key), true
		}
		sets = z.get(s.sortKey(`\052.` + ancestor))
		return sets, sets != nil
	}
	return nil, false
}

func resourceRecords(owner string, set RecordSet) []dns.RR {
	var records []dns.RR
	for _, value := range set.Values {
		if texts, ok := splitTXT(value); ok && set.Type == "TXT" {
			// Route 53's escapes are octal and a zone file's are decimal.
			for i, text := range texts {
				texts[i] = strings.ReplaceAll(text, `\`, `\\`)
			}
			header := dns.RR_Header{Name: owner, Rrtype: dns.TypeTXT, Class: dns.ClassINET, Ttl: uint32(set.TTL)}
			records = append(records, &dns.TXT{Hdr: header, Txt: texts})
		} else if rr, err := dns.NewRR(fmt.Sprintf("%s %d IN %s %s", owner, set.TTL, set.Type, value)); err == nil {
			records = append(records, rr)
		}
	}
	return records
}
