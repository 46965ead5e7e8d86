package events

// Status is the state of an envelope. The provider may add more.
type Status string

// The documented statuses, in the order of an envelope's life. The last three
// are final.
const (
	StatusDraft      Status = "draft"
	StatusSent       Status = "sent"
	StatusInProgress Status = "in_progress"
	StatusCompleted  Status = "completed"
	StatusCanceled   Status = "canceled"
	StatusExpired    Status = "expired"
)

// Known reports whether s is one of the documented statuses.
func (s Status) Known() bool { return s.stage() > 0 }

// Final reports whether the envelope has ended. An envelope that was canceled or
// has expired may still be renewed and then completed, so do not drop a
// completion because the stored status is final: ask [Status.Advances].
func (s Status) Final() bool { return s.stage() >= StatusExpired.stage() }

// Advances reports whether s comes later in an envelope's life than stored.
// Events arrive out of order, so overwrite a stored status only when it does.
// A completion advances any other status, and nothing else advances a final
// one. An unknown status advances nothing.
func (s Status) Advances(stored Status) bool { return s.stage() > stored.stage() }

func (s Status) stage() int {
	switch s {
	case StatusDraft:
		return 1
	case StatusSent:
		return 2
	case StatusInProgress:
		return 3
	case StatusCanceled, StatusExpired:
		return 4
	case StatusCompleted:
		return 5
	}
	return 0
}

// SignerStatus is the state of one signer. The provider may add more.
type SignerStatus string

// The documented signer statuses.
const (
	SignerPending  SignerStatus = "pending"
	SignerNotified SignerStatus = "notified"
	SignerViewed   SignerStatus = "viewed"
	SignerSigned   SignerStatus = "signed"
	SignerDeclined SignerStatus = "declined"
)

// Known reports whether s is one of the documented signer statuses.
func (s SignerStatus) Known() bool {
	switch s {
	case SignerPending, SignerNotified, SignerViewed, SignerSigned, SignerDeclined:
		return true
	}
	return false
}
