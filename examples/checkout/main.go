// Command checkout is a small shop that keeps its stock in stockledger.
package main

import (
	"flag"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/stockledger/stockledger/client"
)

func main() {
	server := flag.String("server", client.DefaultServer, "the stockledger server")
	listen := flag.String("listen", "127.0.0.1:8090", "the shop's own address")
	cartSeconds := flag.Int64("cart-seconds", 900, "how long an unpaid cart keeps its goods")
	flag.Parse()

	stock, err := client.New(client.Config{Server: *server, Token: os.Getenv("STOCKLEDGER_WRITE_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	s := &shop{stock: stock, cartSeconds: *cartSeconds}
	web := &http.Server{Addr: *listen, Handler: s.routes(), ReadTimeout: 10 * time.Second}
	log.Printf("the shop is at http://%s/products", *listen)
	log.Fatal(web.ListenAndServe())
}
