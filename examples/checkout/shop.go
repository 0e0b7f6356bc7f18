package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

const (
	sellerID     = "corner-shop"
	maxCartBytes = 64 << 10
)

// A shop keeps no state. A cart is an order in the ledger, so any number of shops can
// run at once, and a buyer can repeat any request.
type shop struct {
	stock       *client.Client
	cartSeconds int64
}

func (s *shop) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /products", s.listProducts)
	mux.HandleFunc("PUT /carts/{cart}", s.holdCart)
	mux.HandleFunc("POST /carts/{cart}/pay", s.pay)
	mux.HandleFunc("DELETE /carts/{cart}", s.abandon)
	return mux
}

// orderOf has a prefix, because an orderId is unique among all of the ledger's sellers.
func orderOf(r *http.Request) string { return sellerID + "-" + r.PathValue("cart") }

// listProducts shows what is available, which leaves out what other carts hold.
func (s *shop) listProducts(w http.ResponseWriter, r *http.Request) {
	lines := []string{"In stock:"}
	for stock, err := range s.stock.Fresh().AllStock(r.Context(), client.StockQuery{SellerID: sellerID}) {
		if err != nil {
			tryAgain(w, err)
			return
		}
		lines = append(lines, fmt.Sprintf("%d %s", stock.Available, stock.SKU))
	}
	say(w, http.StatusOK, strings.Join(lines, "\n"))
}

// holdCart holds all of a cart's goods, or none.
func (s *shop) holdCart(w http.ResponseWriter, r *http.Request) {
	var quantities map[string]int64
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxCartBytes)).Decode(&quantities) != nil {
		say(w, http.StatusBadRequest, `A cart looks like {"MUG":2,"TEA":1}.`)
		return
	}
	order := ledger.OrderRequest{OrderID: orderOf(r), HoldSeconds: s.cartSeconds}
	for sku, quantity := range quantities {
		order.Lines = append(order.Lines, ledger.OrderLine{SellerID: sellerID, SKU: sku, Quantity: quantity})
	}
	answer, err := s.stock.PlaceOrder(r.Context(), order)
	tellBuyer(w, answer, err)
}

// pay takes the goods out of stock. A real shop authorises the payment before this
// call and captures it only if the call succeeds, since the cart may have expired.
func (s *shop) pay(w http.ResponseWriter, r *http.Request) {
	answer, err := s.stock.ConfirmOrder(r.Context(), orderOf(r))
	tellBuyer(w, answer, err)
}

// abandon frees the goods at once. Without it they come back when the cart expires.
func (s *shop) abandon(w http.ResponseWriter, r *http.Request) {
	answer, err := s.stock.ReleaseOrder(r.Context(), orderOf(r))
	tellBuyer(w, answer, err)
}

func tellBuyer(w http.ResponseWriter, answer client.OrderAnswer, err error) {
	switch {
	case err == nil:
		say(w, http.StatusOK, describe(answer.Order))
	case answer.Reason == ledger.Conflict:
		say(w, http.StatusConflict, "This cart has other goods. Start a new one.")
	case errors.Is(err, client.ErrRefused):
		say(w, http.StatusConflict, describe(answer.Order))
	case errors.Is(err, client.ErrNotFound):
		say(w, http.StatusNotFound, "There is no such cart.")
	case errors.Is(err, client.ErrBadRequest):
		say(w, http.StatusBadRequest, err.Error())
	default:
		tryAgain(w, err)
	}
}

func describe(order ledger.Order) string {
	switch order.State {
	case ledger.OrderHeld:
		return "Held for you until " + order.ExpiresAt.Format("15:04:05 MST") + "."
	case ledger.OrderTaken:
		return "Paid. Thank you."
	case ledger.OrderReleased:
		return "This cart was abandoned."
	case ledger.OrderExpired:
		return "This cart has expired. Start a new one."
	}
	text := "Out of stock."
	for _, fault := range order.Faults {
		text += fmt.Sprintf(" You asked for %d %s, and we have %d.", fault.Quantity, fault.SKU, fault.Available)
	}
	return text
}

// tryAgain is for an outcome that is not known, which is no refusal. The same request gets it later.
func tryAgain(w http.ResponseWriter, err error) {
	log.Print(err)
	say(w, http.StatusServiceUnavailable, "Please try again.")
}

func say(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprintln(w, text)
}
