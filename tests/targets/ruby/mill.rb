# Two chains of calls that never mix, through blocks and C functions.
$stdout.sync = true

module Shop
  class Mill
    def wheat_grain(number)
      sum = 0
      sum += number -= 1 while number > 0
      sum
    end

    def wheat(number)
      [number].each { |each| wheat_grain(each) }
    end

    def self.rye_grain(number)
      sum = 1
      sum ^= number -= 1 while number > 0
      sum
    end

    def self.rye(number)
      [number, number].sort_by { |each| rye_grain(each) }
    end

    def grind(number)
      wheat(number)
      Mill.rye(number / 2)
    end
  end
end

mill = Shop::Mill.new
200.times { mill.grind(100) }
puts 0
mill.grind(Integer(ARGV[0] || 2000)) while true
