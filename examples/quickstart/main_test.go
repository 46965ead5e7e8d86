package main

func Example() {
	if err := demo(); err != nil {
		panic(err)
	}
	// Output:
	// Running against the fake provider.
	// event:    "order-1" was opened
	// event:    "order-1" is signed by all (1)
	// event:    "order-2" was refused: "wrong price"
	// event:    "order-3" is signed by all (1)
	// rotation: order-3 came under a new key and passed on its first delivery
	// forgery:  a completion signed with a guessed secret was refused with 401
	// event:    "order-4" is signed by all (1)
	// resend:   order-4 was missed for 8 days and recovered with Resend
}
