package rules

import (
	"strings"

	"dnsd/internal/model"
)

// The tag and the TTL of meltwater's terraform-aws-asg-dns-handler.
const (
	meltwaterTag = "asg:hostname_pattern"
	meltwaterTTL = 300
)

func (p *parser) meltwaterRule(tag model.Tag) {
	pattern, zone, _ := strings.Cut(fold(tag.Value), "@")
	id, ok := ZoneID(zone)
	if !ok {
		p.hold(tag, fault{"it does not end in a zone id", "Write it as web-#instanceid.example.com@Z123"})
		return
	}
	template, err := ParseTemplate(strings.ReplaceAll(pattern, "#instanceid", "{id}"))
	if err != nil {
		p.hold(tag, err)
		return
	}
	p.Rules = append(p.Rules, Rule{
		Source:    tag,
		Templates: []Template{template},
		TTL:       meltwaterTTL,
		Address:   Address{Private: true},
		Zone:      ZoneChoice{ID: id},
		Meltwater: true,
	})
}
