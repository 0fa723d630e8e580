package stored

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/model"
	"dnsd/internal/rules"
)

func txt(values ...string) []model.RecordSet {
	return []model.RecordSet{{Type: model.TXT, Values: values}}
}

func TestTheLargestMarkersFitAndReadBack(t *testing.T) {
	m := &Marker{Version: 1, Owner: Owner{}.Hash("Z1"), Serial: 1 << 63, Types: Types[:], Own: true, Parked: true, Meltwater: true, CachedUntil: 1 << 40}
	for i := range rules.MaxSlots {
		m.Holders = append(m.Holders, HolderHash(fmt.Sprint(i)))
	}
	for i := range 500 {
		m.Groups = append(m.Groups, strings.Repeat("a", 6)+string(rune('a'+i/26))+string(rune('a'+i%26)))
	}
	wantRoundTrip(t, m)

	homes := &Marker{Version: 2, Owner: m.Owner, Serial: m.Serial}
	for i := range rules.MaxSlots {
		homes.Homes = append(homes.Homes, Home{Group: m.Groups[i/2], AZ: AZHash(fmt.Sprint(i)), Released: true})
	}
	wantRoundTrip(t, homes)
}

func wantRoundTrip(t *testing.T, m *Marker) {
	t.Helper()
	set := m.Record(Key{"Z1", "web.example.com"})
	for _, value := range set.Values {
		if len(value) > maxString+len(`""`) {
			t.Errorf("a value of %d characters", len(value))
		}
	}
	if size := (model.Size{}).Plus([]model.Change{{Delete: true, Set: set}, {Set: set}}); !size.Fits() {
		t.Errorf("it cannot be swapped: %+v", size)
	}
	if diff := cmp.Diff(m, Parse([]model.RecordSet{set})); diff != "" {
		t.Errorf("(-written +read):\n%s", diff)
	}
}

func TestVersion2ToleratesFieldsUnlessTheyAreCritical(t *testing.T) {
	m := Parse(txt(`"dnsd2 o=aaaaaaaaaa s=1 t=A x=1 later=a,b"`))
	want := &Marker{Version: 2, Owner: "aaaaaaaaaa", Serial: 1, Types: []model.RecordType{model.A}, Unknown: []string{"later=a,b", "x=1"}}
	if diff := cmp.Diff(want, m); diff != "" {
		t.Fatalf("(-want +read):\n%s", diff)
	}
	wantRoundTrip(t, m)
	if m := Parse(txt(`"dnsd2 o=aaaaaaaaaa s=1 t=A !r=weighted"`)); m == nil || m.Version <= Version || m.Owner != "" {
		t.Errorf("a marker with a critical field reads as %+v", m)
	}
}

var notMarkers = []string{
	`""`, `"v=spf1 -all"`, `"dnsd1"`, `"dnsd0 o=aaaaaaaaaa"`, `"o=aaaaaaaaaa s=1"`, `"dnsd1 o=short"`, `"dnsd1 o=aaaaaaaaaa t=MX"`,
	`"dnsd1 o=aaaaaaaaaa f=z"`, `"dnsd1 o=aaaaaaaaaa s=-1"`, `"dnsd1 o=aaaaaaaaaa x=1"`, `"dnsd1 o=aaaaaaaaaa n9223372036854775807=,aaaaaaaaaa"`,
}

func TestWhatIsNotWhollyAMarkerIsNone(t *testing.T) {
	for _, value := range notMarkers {
		if m := Parse(txt(value)); m != nil {
			t.Errorf("%s reads as %+v", value, m)
		}
	}
	if m := Parse(txt(`"dnsd3 o=aaaaaaaaaa new"`)); m == nil || m.Version != 3 || m.Owner != "" {
		t.Errorf("a newer marker reads as %+v", m)
	}
}

func FuzzMarker(f *testing.F) {
	for _, value := range notMarkers {
		f.Add(value, `""`)
	}
	f.Add(`"dnsd2 o=aaaaaaaaaa h16=,aaaaaaaabbb-"`, `"h0=aaaaaaaaccc"`)
	f.Add(`"dnsd1 o=aaaaaaaaaa s=7 t=A,AAAA f=ip u=5 g=bbbbbbbb"`, `"n20=,cccccccccc g=aaaaaaaa"`)
	f.Fuzz(func(t *testing.T, first, second string) {
		m := Parse(txt(first, second))
		if m == nil || m.Version != Version {
			return
		}
		if again := Parse([]model.RecordSet{m.Record(Key{})}); again == nil || !again.Says(m) || again.Serial != m.Serial {
			t.Errorf("%+v is written as %v and read as %+v", m, m.Record(Key{}).Values, again)
		}
	})
}
