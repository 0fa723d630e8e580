package awssim

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// Config describes a simulated AWS. The zero value has Route 53's published
// rate limits, and nothing in it takes time.
type Config struct {
	Account string // default 111122223333
	Region  string // default eu-west-1
	Seed    uint64 // decides ids and the order of unordered lists
	// Order decides which of the requests that are sent together arrives first.
	// With 0, the runtime does, and no request is delayed for it.
	Order uint64

	// Latency passes before each call takes effect. A Route 53 write keeps its
	// zone busy for that long.
	Latency time.Duration
	// Propagation is how long a Route 53 change stays PENDING.
	Propagation time.Duration

	Requests     Bucket // Route 53 requests; default burst 50, 10 a second
	Changes      Bucket // Route 53 changes; default burst 1,500, 100 a second
	NoRateLimits bool   // switches both buckets off

	// ScalingCalls is shared by all Auto Scaling calls. AWS publishes no size
	// for it, so the zero value is no limit.
	ScalingCalls Bucket

	PendingTime     time.Duration // spent in Pending, before the launch hooks
	TerminatingTime time.Duration // spent in Terminating, before the terminate hooks
	ProceedTime     time.Duration // spent in a :Proceed state, after the hooks

	Quirks Quirks
}

// Sim is one simulated AWS account and region. It is safe for concurrent use.
type Sim struct {
	cfg     Config
	done    chan struct{}  // closed by Close
	running sync.WaitGroup // timers and name servers

	// turn is held through a change and its callbacks, mu only through the
	// change. Readers take mu alone, which is what lets callbacks read.
	turn sync.Mutex
	mu   sync.Mutex

	now       time.Time // when the current turn began
	callbacks []func()  // to run at the end of the current turn
	closed    bool
	timers    schedule
	closers   []func()

	// Each purpose has its own generator and counter, so that the number of calls
	// and events changes no id or address in the fleet.
	ids, uuids, replies                   *rand.Rand
	serial, messagesSent, batchesAccepted int

	zones             map[string]*zone
	healthChecks      map[string]bool // by id, whether it passes
	requests, changes bucket
	writeObservers    []func(Write)

	fleet           fleet
	launchTemplates map[string]bool
	scalingCalls    bucket
	zonesDown       map[string]bool // by availability zone
	activitiesBegun int
	launches        int
	addresses       int // public addresses handed out
	actionObservers []func(Action)
	fleetObservers  []func()
	fleetEdited     bool // in the current turn

	queues      map[string]*queue // by name
	rules       []*queue
	eventPolicy func(Event) []time.Duration

	roles    map[string]string // role ARN to external id
	accounts map[string]string // caller to account, where that is not cfg.Account
	regions  map[string]bool   // the others that show the fleet

	arrivals         arrivals
	intercept        func(Call) Fault
	groupLag, ec2Lag time.Duration
	skew             time.Duration
	calls, throttles map[string]int
}

// New returns an empty simulator. Under synctest, call it inside the bubble.
func New(cfg Config) *Sim {
	cfg.Account = cmp.Or(cfg.Account, "111122223333")
	cfg.Region = cmp.Or(cfg.Region, "eu-west-1")
	cfg.Requests = cmp.Or(cfg.Requests, Bucket{Burst: 50, PerSecond: 10})
	cfg.Changes = cmp.Or(cfg.Changes, Bucket{Burst: 1500, PerSecond: 100})
	return &Sim{
		cfg:             cfg,
		done:            make(chan struct{}),
		ids:             rand.New(rand.NewPCG(cfg.Seed, 0)),
		uuids:           rand.New(rand.NewPCG(cfg.Seed, 1)),
		replies:         rand.New(rand.NewPCG(cfg.Seed, 2)),
		zones:           map[string]*zone{},
		healthChecks:    map[string]bool{},
		requests:        newBucket(cfg.Requests, cfg.NoRateLimits),
		changes:         newBucket(cfg.Changes, cfg.NoRateLimits),
		fleet:           fleet{groupByName: map[string]*group{}, instanceByID: map[string]*instance{}},
		scalingCalls:    newBucket(cfg.ScalingCalls, cfg.ScalingCalls == Bucket{}),
		launchTemplates: map[string]bool{},
		zonesDown:       map[string]bool{},
		queues:          map[string]*queue{},
		roles:           map[string]string{},
		accounts:        map[string]string{},
		regions:         map[string]bool{},
		calls:           map[string]int{},
		throttles:       map[string]int{},
	}
}

// Close stops the timers and name servers and drops every open or later call.
// The state can still be read.
func (s *Sim) Close() {
	s.lock()
	if !s.closed {
		s.closed = true
		close(s.done)
	}
	s.timers.pending = nil
	s.setAlarm()
	closers := s.closers
	s.closers = nil
	s.unlock()
	for _, stop := range closers {
		stop()
	}
	s.running.Wait()
}

// Account returns the id of the simulated account.
func (s *Sim) Account() string { return s.cfg.Account }

// Region returns the simulated region. Clients of another see an empty fleet.
func (s *Sim) Region() string { return s.cfg.Region }

const dummySecret = "simulated"

// AWSConfig configures SDK clients that reach the simulator in memory. The
// caller is their access key, by which [Call], [Write] and [Action] name them.
func (s *Sim) AWSConfig(caller string) aws.Config {
	return aws.Config{
		Region:       s.cfg.Region,
		BaseEndpoint: aws.String("http://awssim.invalid"),
		HTTPClient:   &http.Client{Transport: s},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: caller, SecretAccessKey: dummySecret}, nil
		}),
	}
}

// Env returns the variables that point a real process at the simulator served
// at the URL endpoint. Put after the inherited ones, they override whatever
// could lead to AWS. The caller is "dnsd" unless AWS_ACCESS_KEY_ID is set again.
func (s *Sim) Env(endpoint string) []string {
	env := []string{
		"AWS_REGION=" + s.cfg.Region,
		"AWS_ACCESS_KEY_ID=dnsd",
		"AWS_SECRET_ACCESS_KEY=" + dummySecret,
		"AWS_SESSION_TOKEN=",
		"AWS_PROFILE=",
		"AWS_DEFAULT_PROFILE=",
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false",
	}
	for _, service := range []string{"", "_ROUTE_53", "_AUTO_SCALING", "_EC2", "_SQS", "_STS"} {
		env = append(env, "AWS_ENDPOINT_URL"+service+"="+endpoint)
	}
	return env
}

// lock begins a turn: one atomic change to the simulated world.
func (s *Sim) lock() {
	s.turn.Lock()
	s.mu.Lock()
	s.now = time.Now()
}

// unlock runs the turn's callbacks and ends it.
func (s *Sim) unlock() {
	callbacks := s.callbacks
	if s.fleetEdited {
		callbacks = append(callbacks, s.fleetObservers...)
	}
	s.callbacks, s.fleetEdited = nil, false
	s.mu.Unlock()
	defer s.turn.Unlock() // deferred, as an observer may call t.Fatal
	for _, f := range callbacks {
		f()
	}
}

// notify hands v to each observer at the end of the turn.
func notify[T any](s *Sim, observers []func(T), v T) {
	for _, observe := range observers {
		s.callbacks = append(s.callbacks, func() { observe(v) })
	}
}

// next returns a number above all that it returned before.
func (s *Sim) next() int {
	s.serial++
	return s.serial
}

// drawUUIDsWithIDs has UUIDs come from the generator of ids until restore is called.
// It is for creating groups and instances, where no client affects the number of
// draws. Stored samples of zones hold the ids that this sequence gives.
func (s *Sim) drawUUIDsWithIDs() (restore func()) {
	uuids := s.uuids
	s.uuids = s.ids
	return func() { s.uuids = uuids }
}

func (s *Sim) uuid() string {
	a, b := s.uuids.Uint64(), s.uuids.Uint64()
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", a>>32, uint16(a>>16), uint16(a), b>>48, b&(1<<48-1))
}

func (s *Sim) arn(service, resource string) string {
	return "arn:aws:" + service + ":" + s.cfg.Region + ":" + s.cfg.Account + ":" + resource
}

func shuffle[T any](s *Sim, items []T) {
	s.replies.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

// mustFind looks up something that the simulator's user says exists.
func mustFind[T any](all map[string]*T, kind, name string) *T {
	v := all[name]
	if v == nil {
		panic(fmt.Sprintf("awssim: there is no %s %q; add it first", kind, name))
	}
	return v
}
