package faults

import (
	"math/rand/v2"
	"time"
)

// dice draws a seed's choices.
type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool { return d.Float64() < p }

// upTo returns a duration of whole milliseconds, above zero. Short ones are
// likelier, as that is where the races are.
func (d dice) upTo(longest time.Duration) time.Duration {
	return time.Duration(d.Float64()*d.Float64()*float64(longest)).Truncate(time.Millisecond) + time.Millisecond
}

// fork returns a generator for draws whose number depends on the daemon, so
// that those do not shift the rest of the seed.
func (d dice) fork() *rand.Rand { return rand.New(rand.NewPCG(d.Uint64(), 0)) }

func pick[T any](d dice, choices ...T) T { return choices[int(d.Float64()*float64(len(choices)))] }

// move is something that a seed can draw, with its relative frequency.
type move struct {
	weight int
	play   func()
}

func (d dice) play(moves []move) {
	total := 0
	for _, m := range moves {
		total += m.weight
	}
	n := d.IntN(total)
	for _, m := range moves {
		if n -= m.weight; n < 0 {
			m.play()
			return
		}
	}
}
