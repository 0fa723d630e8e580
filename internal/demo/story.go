package demo

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/hooks"
	"dnsd/internal/model"
)

const (
	web      = "web.example.com"
	handMade = "db.example.com"
	drainTTL = 3 * time.Second
)

type scene struct {
	title string
	play  func() error
}

func (s *stage) scenes() []scene {
	var first, second awssim.Instance
	return []scene{
		{"A stack's first instance launches before the event rule exists.", func() error {
			s.sim.AddGroup("web", map[string]string{"dnsd:name": web + " {id}." + web, "dnsd:ttl": drainTTL.String(), "dnsd:drain": "true"})
			first = s.sim.Launch("web", awssim.LaunchOptions{})
			s.sim.AttachRule(s.queue)
			s.say("The group is tagged dnsd:name = %s {id}.%[1]s", web)
			s.say("The launch event of %s is lost; the queue holds %d messages.", first.ID, s.sim.QueueDepth(s.queue))
			return s.expect(web)
		}},
		{"dnsd starts. It needs no event: it reads the group.", func() error {
			s.parts.Go(func() error { return s.engine.Run(s.ctx) })
			return errors.Join(s.expect(web, first.PrivateIP), s.expect(first.ID+"."+web, first.PrivateIP))
		}},
		{"The group scales out, and this time the event arrives.", func() error {
			second = s.sim.Launch("web", awssim.LaunchOptions{})
			return s.expect(web, first.PrivateIP, second.PrivateIP)
		}},
		{"The group scales in. A hook holds the instance until resolvers have forgotten it.", func() error { return s.drain(first, second) }},
		{"An instance dies, and its terminate event is lost.", func() error { return s.lostTermination(second) }},
		{"A tag asks for a name that someone made by hand.", s.conflict},
		{"One of three brokers is replaced, and the new one takes its number.", s.slots},
		{"A canary gets a tenth of the lookups, by one tag.", func() error { return s.canary(second) }},
	}
}

func (s *stage) drain(leaving, staying awssim.Instance) error {
	if _, err := s.until(func() bool { g, _ := s.sim.Group("web"); return len(g.Hooks) > 0 }); err != nil {
		return fmt.Errorf("dnsd should create %s: %w", hooks.DrainName, err)
	}
	s.sim.Terminate(leaving.ID)
	if err := s.expect(web, staying.PrivateIP); err != nil {
		return err
	}
	if _, err := s.until(func() bool { return !s.sim.Actions(leaving.ID)[0].Ended.IsZero() }); err != nil {
		return fmt.Errorf("dnsd should complete the hook: %w", err)
	}
	action := s.sim.Actions(leaving.ID)[0]
	held := action.Ended.Sub(action.Started)
	if held < drainTTL {
		return fmt.Errorf("the hook was released after %s, within the TTL", held)
	}
	s.say("ok  %s was released after %s: the change in sync, plus the TTL of %s", leaving.ID, brief(held), drainTTL)
	return s.expect(leaving.ID + "." + web)
}

func (s *stage) lostTermination(staying awssim.Instance) error {
	dying := s.sim.Launch("web", awssim.LaunchOptions{})
	if err := s.expect(web, staying.PrivateIP, dying.PrivateIP); err != nil {
		return err
	}
	s.sim.DetachRule(s.queue)
	s.sim.Kill(dying.ID)
	s.sim.Terminate(dying.ID)
	s.sim.AttachRule(s.queue)
	s.say("%s is gone. dnsd rereads a group after any recent event, and polls every %s here (10s by default).", dying.ID, interval)
	return errors.Join(s.expect(web, staying.PrivateIP), s.expect(dying.ID+"."+web))
}

func (s *stage) conflict() error {
	const address = "10.9.9.9"
	s.sim.Put(s.zone, awssim.RecordSet{Name: handMade, Type: "A", TTL: 300, Values: []string{address}})
	s.sim.AddGroup("db", map[string]string{"dnsd:name": handMade})
	s.sim.Launch("db", awssim.LaunchOptions{})
	var problem model.Problem
	if _, err := s.until(func() bool {
		snapshot, _ := s.engine.Snapshot(s.ctx) // until notices the context ending
		i := slices.IndexFunc(snapshot.Problems, func(p model.Problem) bool { return p.Name == handMade })
		if i >= 0 {
			problem = snapshot.Problems[i]
		}
		return i >= 0
	}); err != nil {
		return fmt.Errorf("dnsd should report the conflict: %w", err)
	}
	s.say("dnsd leaves it alone and reports: %s.", problem.Detail)
	s.say("%s", problem.Remedy)
	return s.expect(handMade, address)
}

func (s *stage) slots() error {
	s.sim.AddGroup("kafka", map[string]string{"dnsd:name": "kafka-{n}.example.com"})
	s.say("The group is tagged dnsd:name = kafka-{n}.example.com")
	name := func(slot int) string { return fmt.Sprintf("kafka-%d.example.com", slot) }
	var brokers []awssim.Instance
	for slot := range 3 {
		brokers = append(brokers, s.sim.Launch("kafka", awssim.LaunchOptions{}))
		if err := s.expect(name(slot), brokers[slot].PrivateIP); err != nil {
			return err
		}
	}
	s.sim.TerminateForReplacement(brokers[1].ID)
	s.say("Broker 1 terminates. Its name is parked, so that no resolver caches its absence.")
	if err := s.expect(name(1), "192.0.2.1"); err != nil {
		return err
	}
	replacement := s.sim.Launch("kafka", awssim.LaunchOptions{Replacement: true})
	s.say("Its replacement launches.")
	return errors.Join(s.expect(name(1), replacement.PrivateIP), s.expect(name(0), brokers[0].PrivateIP), s.expect(name(2), brokers[2].PrivateIP))
}

func (s *stage) canary(main awssim.Instance) error {
	const lookups = 500
	s.sim.AddGroup("canary", map[string]string{"dnsd:name": web, "dnsd:weight": "11"})
	canary := s.sim.Launch("canary", awssim.LaunchOptions{})
	s.say("The new group is tagged dnsd:name = %s and dnsd:weight = 11. The first counts as 100.", web)
	if _, err := s.until(func() bool { got, _ := s.lookUp(web); return slices.Equal(got, []string{canary.PrivateIP}) }); err != nil {
		return fmt.Errorf("some lookup should get the canary: %w", err)
	}
	answers := map[string]int{}
	for range lookups {
		got, err := s.lookUp(web)
		if err != nil {
			return err
		}
		answers[strings.Join(got, " ")]++
	}
	toMain, toCanary := answers[main.PrivateIP], answers[canary.PrivateIP]
	if toMain+toCanary != lookups || toCanary == 0 || toCanary > lookups/4 {
		return fmt.Errorf("the lookups should be shared about 9 to 1, but got %v", answers)
	}
	s.say("ok  of %d lookups, %d got %s and %d the canary, %s", lookups, toMain, main.PrivateIP, toCanary, canary.PrivateIP)
	s.sim.Terminate(canary.ID)
	s.say("The canary is scaled to zero, and the name is plain again.")
	if _, err := s.until(func() bool { return len(s.sim.Values(s.zone, web, "A")) > 0 }); err != nil {
		return fmt.Errorf("%s should be a plain record: %w", web, err)
	}
	return s.expect(web, main.PrivateIP)
}
