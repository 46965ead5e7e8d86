package inbox

import (
	"context"
	"database/sql"
	"time"

	"github.com/sonarview-go/sonarsign/internal/database"
)

// settleDelivery never takes back "processed", or what was learned of the standing.
// A try that learned nothing leaves a contradicted row as it is, or a check would
// try that row again.
const settleDelivery = `UPDATE sonarsign_deliveries SET
	standing = CASE WHEN outcome = 'processed' OR @standing = 'unchecked' THEN standing ELSE @standing END,
	outcome = CASE WHEN outcome = 'processed' THEN outcome ELSE @outcome END,
	error = CASE WHEN body IS NULL THEN '' ELSE @error END,
	retry_at = CASE WHEN body IS NOT NULL THEN CAST(@retry_at AS bigint) END,
	weight = CASE WHEN @passed THEN 0 ELSE weight END,
	failures = failures + @failures, tried_at = @now
WHERE` + thisDelivery + `AND NOT (standing = 'contradicted' AND @standing = 'unchecked')`

// settle writes a verdict, unless the row already says the same. If the verdict
// asks for another try, a check makes it after wait.
func (b *Inbox) settle(ctx context.Context, d *delivery, v verdict, wait time.Duration) error {
	explained := v.outcome == OutcomeFailed || v.outcome == OutcomeRejected || v.outcome == OutcomeHeld
	sameStanding := v.standing == d.standing || v.standing == StandingUnchecked
	if !d.retrying && !explained && (d.outcome == OutcomeProcessed || d.outcome == v.outcome && sameStanding) {
		return nil
	}

	a := d.args()
	a["standing"], a["outcome"], a["passed"] = string(v.standing), string(v.outcome), v.standing.passed()
	a["retry_at"], a["error"], a["failures"] = sql.NullInt64{Int64: after(now(), wait), Valid: v.retry}, "", int64(0)
	if explained {
		a["error"] = errorText(v.err)
	}
	if wait > 0 {
		a["failures"] = int64(1)
	}
	ctx, cancel := database.Finishing(ctx)
	defer cancel()
	_, err := b.exec(ctx, "recording the outcome", settleDelivery, a)
	return err
}
