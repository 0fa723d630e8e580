package awssim

// Quirks chooses between behaviours where AWS's own is not established. The
// zero value is the likelier reading of each; dnsd must work with all of them.
type Quirks struct {
	// Route 53.
	DeleteComparesValueOrder   bool   // DELETE must repeat the values in the order listed
	ReordersValues             bool   // values are not listed in the order written
	RefusesIdenticalSwap       bool   // DELETE and CREATE of the same content is invalid
	RejectedBatchesSpendTokens bool   // a refused batch costs change tokens, besides its request token
	BusyUntilInSync            bool   // PriorRequestNotComplete lasts while a change is PENDING
	MessageListErrors          bool   // InvalidChangeBatch fills Messages, not Message
	SwapTripsGuardrail         bool   // a guarded set cannot be deleted even if the batch recreates it
	GuardrailCode              string // the guardrail's error code; default InvalidChangeBatch
	SortsEscapedNames          bool   // a wildcard sorts as \052, not as *
	ReversesSetIdentifiers     bool   // sets of one name and type are listed in falling order
	DeniesWithException        bool   // 400 AccessDeniedException, not 403 AccessDenied

	// Listings.
	ShortPages bool // a page that is not the last may hold fewer items than asked for
	EmptyPages bool // Auto Scaling and EC2 put an empty page before each real one

	// Auto Scaling.
	UnknownGroupIsError    bool // naming a missing group fails DescribeAutoScalingGroups
	FewFilterValues        bool // a filter takes five values at most
	UpperCaseHealth        bool // HEALTHY and UNHEALTHY
	UnlistedWarmInstances  bool // DescribeAutoScalingInstances leaves out warm pools
	SerialHooks            bool // an instance's hooks open one after another
	LateHooksCatchWaiting  bool // a new hook also holds instances that already wait
	NoHooksLeavingWarmPool bool // terminating a warm instance runs no hook
	LaunchEventBeforeHooks bool // "Launch Successful" does not wait for the hooks
	FailedLaunchHasNoID    bool // "Launch Unsuccessful" names no instance
	NoDetachEvent          bool // detaching is not announced
	NoOriginInEvents       bool // events lack Origin and Destination

	// EC2.
	NoTopLevelIPv6          bool // Ipv6Address is empty although the interface has one
	TerminatedKeepAddresses bool // a terminated instance shows its last addresses
	PendingHasNoPublicIP    bool // the public address shows only once running
	IPv6OnlyHasPrivateIPv4  bool // an IPv6-only instance has a private IPv4 address after all

	// Spot. The usual reclaim reads instance-terminated-no-capacity from the warning on.
	SpotMarkedFirst  bool // it reads marked-for-termination while the instance runs
	SpotStops        bool // it reads marked-for-stop while the instance runs
	SpotByPrice      bool // the cause is the price
	SpotByExperiment bool // the cause is a Fault Injection Service experiment
}
