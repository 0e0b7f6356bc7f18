package ledger

import "encoding/binary"

// AppendOrder appends an order in a compact form, for memory and local stores. It leaves
// out the id, which the key has.
func AppendOrder(dst []byte, o *Order) []byte {
	dst = appendText(appendText(dst, string(o.State)), string(o.Ending))
	for _, n := range [...]int64{
		o.Seq, o.HoldSeconds, o.ExtendedSeconds, int64(o.Source.Partition), o.Source.Offset,
		nanosOf(o.EventTime), nanosOf(o.ExpiresAt), nanosOf(o.AcceptedAt), nanosOf(o.UpdatedAt),
		nanosOf(o.ArrivedAt), nanosOf(o.EndingTime),
	} {
		dst = binary.AppendVarint(dst, n)
	}
	return appendFaults(appendLines(dst, o.Lines), o.Faults)
}

// ReadOrder undoes AppendOrder. Texts share encoded's memory. If that is empty, the order has no record.
func ReadOrder(orderID, encoded string) Order {
	o := Order{OrderID: orderID}
	if encoded == "" {
		return o
	}
	r := binaryReader(encoded)
	o.State, o.Ending = OrderState(r.text()), OrderAction(r.text())
	o.Seq, o.HoldSeconds, o.ExtendedSeconds = r.number(), r.number(), r.number()
	o.Source = Source{Partition: int32(r.number()), Offset: r.number()}
	o.EventTime, o.ExpiresAt = timeOf(r.number()), timeOf(r.number())
	o.AcceptedAt, o.UpdatedAt = timeOf(r.number()), timeOf(r.number())
	o.ArrivedAt, o.EndingTime = timeOf(r.number()), timeOf(r.number())
	o.Lines = r.lines()
	o.Faults = r.faults()
	return o
}

// AppendOrderRequest appends a request in a compact form, for memory and local stores.
func AppendOrderRequest(dst []byte, request *OrderRequest) []byte {
	dst = appendText(appendText(dst, request.OrderID), string(request.Action))
	dst = binary.AppendVarint(dst, nanosOf(request.EventTime))
	return appendLines(binary.AppendVarint(dst, request.HoldSeconds), request.Lines)
}

// ReadOrderRequest undoes AppendOrderRequest. Texts share encoded's memory.
func ReadOrderRequest(encoded string) OrderRequest {
	r := binaryReader(encoded)
	return r.orderRequest()
}

// AppendOrderRecord appends a record in a compact form, for local stores.
func AppendOrderRecord(dst []byte, record *OrderRecord) []byte {
	dst = AppendOrderRequest(dst, &record.OrderRequest)
	dst = appendText(appendText(dst, string(record.State)), string(record.Reason))
	for _, n := range [...]int64{
		int64(record.V), record.Seq, int64(record.Source.Partition), record.Source.Offset,
		nanosOf(record.ExpiresAt), nanosOf(record.ArrivedAt), nanosOf(record.AcceptedAt),
	} {
		dst = binary.AppendVarint(dst, n)
	}
	return appendFaults(dst, record.Faults)
}

// ReadOrderRecord undoes AppendOrderRecord. Texts share encoded's memory.
func ReadOrderRecord(encoded string) OrderRecord {
	r := binaryReader(encoded)
	record := OrderRecord{OrderRequest: r.orderRequest()}
	record.State, record.Reason = OrderState(r.text()), Reason(r.text())
	record.V, record.Seq = int(r.number()), r.number()
	record.Source = Source{Partition: int32(r.number()), Offset: r.number()}
	record.ExpiresAt, record.ArrivedAt, record.AcceptedAt = timeOf(r.number()), timeOf(r.number()), timeOf(r.number())
	record.Faults = r.faults()
	return record
}

func (r *binaryReader) orderRequest() OrderRequest {
	return OrderRequest{
		OrderID: r.text(), Action: OrderAction(r.text()), EventTime: timeOf(r.number()), HoldSeconds: r.number(),
		Lines: r.lines(),
	}
}

func appendLines(dst []byte, lines []OrderLine) []byte {
	dst = binary.AppendVarint(dst, int64(len(lines)))
	for _, line := range lines {
		dst = appendLine(dst, line)
	}
	return dst
}

func appendLine(dst []byte, line OrderLine) []byte {
	dst = appendText(appendText(appendText(dst, line.SellerID), line.SKU), line.LocationID)
	return binary.AppendVarint(dst, line.Quantity)
}

// appendFaults must come last, because it does not say how many there are.
func appendFaults(dst []byte, faults []LineFault) []byte {
	for _, fault := range faults {
		dst = appendText(appendLine(dst, fault.OrderLine), string(fault.Reason))
		dst = binary.AppendVarint(dst, fault.Available)
	}
	return dst
}

func (r *binaryReader) faults() (faults []LineFault) {
	for len(*r) > 0 {
		faults = append(faults, LineFault{OrderLine: r.line(), Reason: Reason(r.text()), Available: r.number()})
	}
	return faults
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

func (r *binaryReader) lines() []OrderLine {
	count := r.number()
	if count == 0 {
		return nil
	}
	lines := make([]OrderLine, count)
	for i := range lines {
		lines[i] = r.line()
	}
	return lines
}

func (r *binaryReader) line() OrderLine {
	return OrderLine{SellerID: r.text(), SKU: r.text(), LocationID: r.text(), Quantity: r.number()}
}
