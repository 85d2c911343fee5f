procedure Shop is
   Sink : Integer := 0 with Volatile;

   procedure Add (N : Integer) with Inline_Always is
   begin
      Sink := Sink / 3 + N;
   end Add;

   procedure Total (N : Integer) with No_Inline is
   begin
      Add (N);
   end Total;

   procedure Total (N : Boolean) with No_Inline is
   begin
      Sink := Boolean'Pos (N);
   end Total;

   procedure In_C with Import, Convention => C, External_Name => "foo__bar";
begin
   Total (Sink);
   Total (Sink > 1);
   In_C;
end Shop;
