// The tuned numbers of the solver and its caches, each with its reason.
//
// They change the path and the time of a solve, and when it gives up, but never what it certifies.
// To retune for a processor, measure the costs first, since the solver plans its work by them, and
// then the sizes. The rest depends more on the problems than on the machine.
//
// Bounds on errors are not tuned, and stay beside their algebra. The register tiles, which follow
// from the instruction set, are in linalg/micro_kernel.hpp.
#pragma once

#include "runtime/index.hpp"

namespace gramian::tuning {

// Costs, as the multiply-adds of the dense micro-kernel that fit in the same time -----------------

// Turning a metric into a kernel value: an exponential, mostly.
inline constexpr double kProfileCost = 12;
// A feature whose difference is taken: it is subtracted, scaled and added.
inline constexpr double kDifferenceCost = 3;
// A nonzero of a sparse product shares no loads, and its loop is irregular and takes a set-up.
inline constexpr double kNonzeroCost = 3;
inline constexpr double kSparseSetUpCost = 4;
// A nonzero of a sparse difference: the rows are merged one pair at a time, without SIMD.
inline constexpr double kMergedNonzeroCost = 100;
// Carrying an entry from the sparse part of split points to the dense one.
inline constexpr double kSplitCost = 4;
// On a grid, a feature that is a byte, a short, or a short where nothing multiplies pairs of them.
inline constexpr double kByteCost = 0.25;
inline constexpr double kShortCost = 0.75;
inline constexpr double kUnpackedShortCost = 2;
// A member of a set is one addition for a whole panel, and two look-ups.
inline constexpr double kMemberCost = 0.75;
// Turning a whole number of squared steps into a metric.
inline constexpr double kGridSetUpCost = 6;
// Reading an entry from the cache, in order.
inline constexpr double kCachedEntryCost = 12;
// Gathering an entry from a stored matrix.
inline constexpr double kLookupCost = 20;
// A feature of a point that is read from memory for one float64 product.
inline constexpr double kStreamingCost = 16;
// A float64 multiply-add at a place that an index gives.
inline constexpr double kScatteredCost = 40;
// Finding an entry within the cut-off radius, which the panel cache saves too.
inline constexpr double kFindingCost = 24;
// Storing it there and reading it back, for each SIMD lane: wider registers make memory no faster.
inline constexpr double kPanelCacheCostPerLane = 4.5;
// Storing an entry in memory that is touched for the first time. A cheaper entry is not cached.
inline constexpr double kMinCostToCache = 100;
// Scanning a variable for a pair update, which waits for memory and for the scan before.
inline constexpr double kScannedVariableCost = 64;
// Ranking a candidate for the working set, by comparisons that can't be predicted.
inline constexpr double kSortedViolatorCost = 1000;

// Costs in other units ----------------------------------------------------------------------------

// Packing a column again after shrinking costs as much as computing this many of its entries.
inline constexpr Index kRepackingEntries = 64;
// With a primal form, a whole round of some hundred rows costs one entry a column.
inline constexpr double kPrimalShare = 0.01;
// A pair update scans the working set, and has a fixed cost of about this many more variables.
inline constexpr Index kPairUpdateOverhead = 128;
// The same for each row of a step of conjugate gradients, whose vector operations are not in SIMD.
inline constexpr Index kConjugateStepOverhead = 100;
// The multiply-adds of conjugate gradients that take as long as a pair update takes a variable.
inline constexpr double kPairUpdateCost = 8;

// Layouts -----------------------------------------------------------------------------------------

// Points with more than this share of nonzeros have no sparse part worth the name.
inline constexpr double kMaxDensityToSplit = 0.75;
// Squared norms up to this, in the kernel's units, leave the expansion digits enough for float32.
inline constexpr double kHarmlessNorm = 16;
// Beyond it, differences of the large features may cost so many times more: they save certificates.
inline constexpr double kCostWorthDigits = 1.25;
// A feature is large if its squares exceed this on average, or this in all, as one outlier's may.
inline constexpr double kLargeMeanSquare = 1;
inline constexpr double kLargeTotalSquare = 1024;
// So many large features, and so many more for each nonzero, keep the memory near the input's.
inline constexpr double kLargeFeatures = 64;
inline constexpr double kLargeFeaturesPerNonzero = 4;
// A sparse strip of so few numbers is kept spread out, since that would outweigh a short sweep.
inline constexpr Index kSmallStrip = 1024;
// On fewer points, the search for a grid costs as much as their whole matrix.
inline constexpr Index kMinPointsForGrid = 64;

// Sizes of blocks of rows -------------------------------------------------------------------------

// Rows enough to repay a block's set-up, yet few enough to stay in cache and to heed Ctrl-C: so
// many multiply-adds a column, and at most so many rows.
inline constexpr double kWorkAtOnce = 2e5;
inline constexpr double kMaxRowsAtOnce = 720;

// The working set ---------------------------------------------------------------------------------

// A larger set moves further per round, but its block must stay cheap beside the update of Kβ. So
// it takes one in so many of the active variables, within these limits.
inline constexpr Index kActivePerPlace = 12;
inline constexpr Index kMinWorkingSet = 256;
inline constexpr Index kMaxWorkingSet = 1024;
// From this cost of an entry on, the cache serves the update but not the block, so sets are halved.
inline constexpr double kCostlyEntry = 400;
inline constexpr Index kActivePerCostlyPlace = 24;
// Among many free variables, small sets zigzag for hundreds of rounds where one whole set suffices.
// It is taken up to this size (26 MB in float32), if at least one in so many is free.
inline constexpr Index kMaxWholeSet = 2560;
inline constexpr Index kMaxActivePerFree = 20;
// More runs for each place give worse violators, and fewer give violators that lie further apart.
inline constexpr Index kRunsPerPlace = 2;

// The sub-problem ---------------------------------------------------------------------------------

// A set is solved to this share of the gap, since the variables outside it will disturb it again.
// With none outside, only rounding is a reason to stop early.
inline constexpr double kGapReduction = 0.1;
inline constexpr double kWholeGapReduction = 1e-4;
// Where most free variables are outside, as with momentum, they undo more, and so less is worth it.
inline constexpr double kGapReductionAmongMany = 0.3;
// Nor need it go further than just below the descent's own target.
inline constexpr double kSubproblemAim = 0.9;
// Limits on a round's pair updates, so that a hard set doesn't hold up the others, or Ctrl-C.
inline constexpr Index kMaxUpdatesPerPlace = 20;
inline constexpr Index kMaxUpdatesOfWholeSet = 50000;
// A set that needs more updates than this is taken to zigzag, and gets conjugate gradients.
inline constexpr Index kFirstRunPerPlace = 3;
inline constexpr Index kFirstRunExtra = 100;

// Pivoting ----------------------------------------------------------------------------------------

// The price of a basis of f variables is f times these: so many f² multiply-adds in the tableau,
// so many scans, and so many rows of K. With less, some tuned fits turn just before they would end.
inline constexpr double kBasisCost = 3;
inline constexpr double kScansPerBasicVariable = 20;
inline constexpr double kRowsPerBasicVariable = 10;
// Nor does it pay before each point that has moved has had so many updates: a pivot costs as much.
inline constexpr double kUpdatesPerMover = 30;
// The share of both if the coarse copy came to pivoting, since the programme then will too.
inline constexpr double kPriceIfLikely = 0.05;
// A halving of the gap leaves this share of the work that has been saved up towards that price.
inline constexpr double kWorkKeptAfterHalving = 0.5;
// A round of pair updates that the price would cut short still gets this many.
inline constexpr Index kMinUpdatesPerPlace = 3;
// More candidates a round mean fewer updates of Kβ, but a larger tableau, and more of them wasted.
inline constexpr Index kBasicPerCandidate = 5;
inline constexpr Index kMinCandidates = 192;
// A candidate is dear to bring in, so its set is solved further than by pair updates.
inline constexpr double kPivotingGapReduction = 0.05;
// A round has failed if its set's true gap is still this share of what it was.
inline constexpr double kFailedGapShare = 0.3;
// The next round's Newton step mends most failures, so it takes several in a row before the
// tableau is made afresh for each round, and more before pivoting gives way.
inline constexpr int kFailuresToSweepAfresh = 2;
inline constexpr int kFailuresToGiveWay = 5;
// Basic gradients within this share of the target are not worth a Newton step's pass over memory.
inline constexpr double kNegligibleResidual = 0.05;
// A curvature below this share of K's diagonal is mostly rounding, and would spoil the tableau.
inline constexpr double kLeastPivot = 1e-13;
// More pivots at a time pass over the tableau less often, but each column has to read them all.
inline constexpr Index kPendingPivots = 48;
// Columns join the tableau so many at a time, which keeps their own memory small beside it.
inline constexpr Index kColumnsAtOnce = 1024;
// At this size the tableau takes 268 MB, and a round some seconds.
inline constexpr Index kMaxTableau = 8192;

// Momentum ----------------------------------------------------------------------------------------

// Rounds repeat their step only if the free variables would fill several working sets.
inline constexpr Index kMinFreePerPlace = 2;
// A stretch must move enough of the free variables to show the way that they are going.
inline constexpr double kMovesPerFreeVariable = 0.4;
// As a share of the stretch's step. It must be below 1, which keeps the errors of Kβ bounded.
inline constexpr double kMaxMomentum = 0.9;
// So many variables make up a group's sum. More are each disturbed less, but each costs a row.
inline constexpr Index kVariablesToShareASum = 128;

// Shrinking ---------------------------------------------------------------------------------------

// Packing the columns again doesn't pay on a tiny set, or if it keeps more than this share.
inline constexpr Index kMinSizeToShrink = 32;
inline constexpr double kMaxShareKept = 0.8;
// A look that drops too few keeps this share of the work saved up, so the next comes sooner.
inline constexpr double kWorkKeptAfterLook = 0.75;
// Shrunk variables are restored once the gap has fallen so many times, which outdates the guesses,
// and the work done is so many times the price of checking them.
inline constexpr double kGapFallToRestore = 100;
inline constexpr double kWorkPerRestore = 4;
// A shortlist holds several rounds' worth of candidates, if the active set is some times larger.
inline constexpr Index kShortlistPerCandidate = 20;
inline constexpr Index kActivePerShortlisted = 2;
// After so many rounds, or at this share of its gap, the violators outside it are the worse ones.
inline constexpr Index kRoundsOnShortlist = 12;
inline constexpr double kShortlistGapReduction = 0.25;

// The coarse start --------------------------------------------------------------------------------

// On fewer variables, a solve is too short to repay a second one.
inline constexpr Index kMinSizeForCoarseStart = 16000;
// The copy joins so many variables into one. More make it cheaper, and its guess worse.
inline constexpr Index kCoarsening = 8;
// On each side of the margin, so many variables stay active for each that the copy leaves free, for
// each that it leaves at a bound other than 0, and in any case. Too few cost another descent.
inline constexpr double kActivePerFree = 1.5;
inline constexpr double kActivePerBound = 0.25;
inline constexpr double kMinActive = 256;
// The share of the first two if the copy came to pivoting, which pays dearly for each variable that
// has to travel to its bound, and more dearly the more are free.
inline constexpr double kShareActiveIfPivoted = 0.2;
// The guess is dropped if it leaves more than this share active, since it would save too little.
inline constexpr double kMaxShareActive = 0.75;
// And if pair updates left this share of the copy free: settling them twice costs more than it
// saves.
inline constexpr double kMaxShareFree = 0.2;
// It is also dropped if it outweighs the copy's solution so many times: the way back is too long.
inline constexpr double kMaxStartWeight = 2;

// A start from a precedent ------------------------------------------------------------------------

// A fold's margin moves less from the whole set's than that does from a coarse copy's.
inline constexpr double kGuidedActivePerBound = 0.15;
// Inherited sums are dropped once their rounding passes this share of `tol`, as it widens the
// gap's.
inline constexpr double kMaxInheritedError = 1e-3;
// The next C takes a few times the pair updates, and those after it inherit its basis. So it pivots
// at once if this solve came to such a share of what it takes to turn.
inline constexpr double kShareToPivotNext = 0.2;
// The tableaux that are kept for the next solve may take one part in so many of the cache's cap.
inline constexpr Index kCachePerKeptBases = 4;
// Enough points to measure float32's typical error in a function's values.
inline constexpr Index kPointsToTryFloat32 = 64;

// The choice of a route ---------------------------------------------------------------------------

// Beyond this, the Hessian and its factor would outweigh a whole working set's block, at 50 MB.
inline constexpr Index kMaxNewtonFeatures = 2048;
// A typical proximal-point solve takes so many Newton steps. Since most are on few variables, they
// add up to so many whole Hessians, and so many passes over all rows.
inline constexpr double kNewtonSteps = 100;
inline constexpr double kHessians = 3;
inline constexpr double kPasses = 30;
// In multiply-adds: a pass's own work on a variable, the copying of an entry of the Hessian on its
// way through the factor, and a Newton step's set-up.
inline constexpr double kMoverCost = 400;
inline constexpr double kFactorEntryCost = 150;
inline constexpr double kNewtonStepOverhead = 5e5;
// A polynomial kernel's solution is then checked twice in float64, with about a quarter of the rows
// as support vectors. That costs this share of its float32 matrix.
inline constexpr double kCertificateShare = 1;
// The trial of pair updates may cost this share of the cheaper method. More slows the hard
// problems, and less those that pair updates had nearly finished. So each tenfold fall of the gap
// earns it as much again, up to so many times.
inline constexpr double kTrialShare = 0.6;
inline constexpr double kTrialExtension = 2;
// It may cost this much more, a few milliseconds, within which no other method would gain much.
inline constexpr double kLeastTrial = 1e8;
// In multiply-adds, what an update costs it for each variable of the working set: early in a round,
// and later, with the conjugate gradients between. Then the same for a pivot and a tableau's entry.
inline constexpr double kEarlyUpdateCost = 12;
inline constexpr double kLateUpdateCost = 60;
inline constexpr double kTrialPivotCost = 4;
// The trial is skipped if it couldn't spend this much on each of the start's support vectors.
inline constexpr double kWorkPerSupportVector = 3e5;
// With many support vectors, where it pays, coordinate descent adds up to so many whole sweeps.
inline constexpr double kSweeps = 35;
// On fewer variables, pair updates need few rounds, which threads can share, and are no slower.
inline constexpr Index kMinSizeForCoordinates = 16000;
// Coordinate descent may stall, and Newton's method doesn't, so it must be so many times cheaper.
inline constexpr double kNewtonPreference = 8;

// The proximal-point method -----------------------------------------------------------------------

// It aims at this share of `tol`, which leaves room for rounding, so that no pair update is needed.
inline constexpr double kPrimalAim = 0.6;
// The first σ, times the mean of K's diagonal, is at most this. From a larger one, separable
// classes take several times as many Newton steps.
inline constexpr double kMaxFirstSigma = 1000;
// σ grows by this factor, or by more after a step of so few Newton steps. Faster growth leaves too
// few variables free to guide the next step, which then finds them one at a time.
inline constexpr double kSigmaGrowth = 5;
inline constexpr double kEasySigmaGrowth = 10;
inline constexpr Index kEasyNewtonSteps = 4;
// A step takes the variables whose slack is within their last movement, times the contraction of
// the gap or this if it is more.
inline constexpr double kLeastContraction = 1e-3;
// It takes at least so many, and so many for each feature: fewer would save little beside the
// factor.
inline constexpr Index kMinMovers = 500;
inline constexpr Index kMoversPerFeature = 20;
// A step on so many times more is rough. It ends once Newton's decrement is this share of the
// proximal term, which saves about half of the passes. Errors of the term's own size would add up.
inline constexpr Index kRoughOverFewest = 2;
inline constexpr double kRoughDecrement = 0.05;
// A line search ends at this share of its first derivative, or after so many trials.
inline constexpr double kLineAccuracy = 0.05;
inline constexpr int kMaxLineTrials = 60;
// Below this share of its largest, Newton's decrement is rounding, even if variables change sides.
inline constexpr double kNegligibleDecrement = 1e-18;
// It gives up after so many proximal steps or Newton steps, several times what hard problems need.
inline constexpr int kMaxProximalSteps = 50;
inline constexpr Index kMaxNewtonSteps = 1000;
inline constexpr Index kMaxStepsPerFeature = 2;
// The Hessian's terms are packed so many at a time, which stay in the level-2 cache. A task takes
// enough of them to repay a matrix of its own, and those matrices take at most 32 MB.
inline constexpr Index kTermsAtOnce = 96;
inline constexpr Index kMinTermsPerTask = 384;
inline constexpr Index kMaxHessianTasks = 64;
inline constexpr Index kMaxPartialEntries = Index{1} << 22U;

// Coordinate descent ------------------------------------------------------------------------------

// It sees the gap only as it passes, so it aims at this share of `tol`.
inline constexpr double kCoordinateAim = 0.8;
// ρ, as a share of the mean of K's diagonal. More couples the variables, and less lets the sums
// drift.
inline constexpr double kPenaltyShare = 0.03;
// A variable at a bound is left out if its slack is this share of the gap.
inline constexpr double kSettledShare = 0.1;
// In whole sweeps' worth of visits: when the variables that were left out are restored, and by when
// the gap must have halved. A sweep's set-up counts as so many visits.
inline constexpr Index kSweepsPerRestore = 5;
inline constexpr Index kSweepsToHalve = 50;
inline constexpr Index kSweepOverhead = 10;

// Precision, in multiples of `tol` ----------------------------------------------------------------

// The descent aims below `tol`, so that its own error seldom costs another certificate.
inline constexpr double kAim = 0.9;
// A descent whose result is bound to be revised aims no closer than this.
inline constexpr double kRoughAim = 30;
// Float32 serves if the error that one variable can bring is, on average, no more than this.
inline constexpr double kMaxFloat32Error = 10;
// A descent's error so many times below `tol` is harmless, even if it has stopped falling.
inline constexpr double kTolOverHarmlessError = 20;
// What each update of the descent, and each certificate, may lose to skipped tiles. Less widens the
// cut-off radius, and more widens the gap's error.
inline constexpr double kDescentSkipping = 1e-3;
inline constexpr double kCertificateSkipping = 1e-6;

// Giving up ---------------------------------------------------------------------------------------

// Near the gradients' rounding error a descent wanders, and may pass its best point unseen. So it
// stops for a certificate at these multiples of that error, and at each halving between them.
inline constexpr double kFirstRoundings = 32;
inline constexpr double kLastRoundings = 1;
// A certificate is a setback if its gap is within this multiple of its own error. Float32 gives way
// at the first, but float64 has nothing to give way to, and so tries longer.
inline constexpr double kMinGapOverError = 4;
inline constexpr int kFloat64Setbacks = 4;
// The effort, in variables scanned, within which the gap must halve. The least lasts a few seconds.
inline constexpr double kMinPatience = 4e9;
inline constexpr double kPatiencePerVariable = 1e6;
// A round's fixed effort, so that tiny rounds use up the patience too.
inline constexpr double kEffortPerRound = 2e5;
// Restoring reopens the gap, and closing it again is progress, but it must not be so for ever.
inline constexpr Index kRestoresThatRenewPatience = 30;

// Skipping and the caches -------------------------------------------------------------------------

// On fewer points, a spatial order doesn't repay its making.
inline constexpr Index kMinPointsToOrder = 4096;
// In more dimensions than this, boxes prove too little to be worth their memory.
inline constexpr Index kMaxIndexedDimension = 128;
// Boxes prove less than pairs of points do, so skipping is tried only if this share of sampled
// entries lies below this value.
inline constexpr double kMinShareNegligible = 0.3;
inline constexpr double kTypicalNegligible = 1e-9;
// It is given up if it leaves more than this share of the tiles, since its tests cost the rest.
inline constexpr double kMaxShareComputedToSkip = 0.8;
// If it leaves less than this share, only those tiles are worth caching.
inline constexpr double kMaxShareForPanels = 0.3;
// Entries are left out of blocks and cached panels before their weights are known, on the guess
// that those sum to at most this. A round that moves more computes its rows afresh.
inline constexpr double kTypicalWeight = 1e4;
// Each pair of small classes computes its whole matrix, and so each class's own many times over. So
// they share a stored matrix, from so many classes on, if an entry costs several lookups.
inline constexpr Index kSmallClass = 128;
inline constexpr Index kMinClassesToStore = 4;
inline constexpr double kMinCostToStore = 5 * kLookupCost;
// Large pairs of classes run side by side if each thread gets this many times the largest's size.
inline constexpr Index kPairsPerThread = 2;

}  // namespace gramian::tuning
